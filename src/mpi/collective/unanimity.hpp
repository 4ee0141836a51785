#pragma once

#include "base/wire.hpp"
#include "mpi/common/constants.hpp"
#include "mpi/common/failure_of.hpp"
#include "mpi/communicator/comm.hpp"

// How a collective call that makes an object, or uses a file, fails: on all ranks or on none. Otherwise one
// rank's mistake would leave the others waiting for it. All of these are collective.
namespace weft::mpi {

/// An argument that every rank of an intracommunicator must give alike.
struct Alike {
  std::string_view name;
  Count value = 0;
};

/// If any rank has a failure, each raises its own, or else that of the lowest such rank. No rank leaves
/// before all have entered. Of an intercommunicator, both groups count.
void fail_together(Comm& comm, std::optional<Problem> failure, Alike argument = {});

/// Every rank runs `action`, and they fail together.
inline void together(Comm& comm, FunctionRef<void()> action, Alike argument = {}) {
  fail_together(comm, failure_of(action), argument);
}

/// The first rank runs `action`, and they fail together.
void by_first_rank(Comm& comm, FunctionRef<void()> action, Alike argument = {});

/// The root runs `action`, and every rank gets its result or raises its problem.
[[nodiscard]] Blob result_from(int root, Comm& comm, FunctionRef<Blob()> action);

/// Replaces each value by the least that any rank has.
void keep_least(Comm& comm, std::span<Count> values);

}  // namespace weft::mpi
