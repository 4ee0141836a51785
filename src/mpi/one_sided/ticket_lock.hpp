#pragma once

#include "mpi/communicator/comm.hpp"
#include "mpi/one_sided/traffic.hpp"

// A target's lock, which serves readers and writers in the order in which they asked. Each of its two words
// counts writers in the low half and readers in the high half. A rank adds itself to `requests`, and what was
// there is its ticket. A writer's turn has come when `completions` equals that, and a reader's when the low
// halves are equal. To unlock, it adds itself to `completions`.
namespace weft::mpi::one_sided {

/// `hold` is `shared` or `exclusive`. The death of any rank of `comm` ends the wait, since the lock may never
/// come free.
void acquire(fabric::Entry& entry, const Comm& comm, const Target& target, Hold hold);

/// Lets go after the accesses issued so far. That may be pending on return, until `traffic` completes it.
void release(fabric::Entry& entry, Traffic& traffic, Target& target, Hold hold);

}  // namespace weft::mpi::one_sided
