#pragma once

#include "mpi/common/handle.hpp"
#include "mpi/communicator/comm.hpp"

// User-level failure mitigation (ULFM): how a program learns of deaths, stops the others, and goes on.
namespace weft::mpi {

/// For each new engine, before its helper starts.
void start_recovery();

/// A communicator is on the roll while it exists, so that the engine's contexts lead back to it.
void enrol(const Comm& comm);
void strike_off(const Comm& comm) noexcept;

void revoke(const Comm& comm);
[[nodiscard]] bool is_revoked(const Comm& comm);

/// In the order in which this process has learnt of them. Of an intercommunicator, those of the remote group.
[[nodiscard]] Ref<const Group> failed_members(const Comm& comm);
[[nodiscard]] Ref<const Group> acknowledged_members(const Comm& comm);
/// Acknowledges the first `count` of failed_members(), or all if there are fewer. Returns how many are now.
int acknowledge_failures(const Comm& comm, int count);

/// These are collective over the members that live, and work on a revoked communicator.
/// `flag` gets its result even if the call then raises.
void agree(Comm& comm, int& flag);
[[nodiscard]] Handle start_agreeing(Comm& comm, int& flag);
[[nodiscard]] Ref<Comm> shrink(Comm& comm);
/// agree() that no death makes raise.
[[nodiscard]] int agree_among_survivors(Comm& comm, int flag);

}  // namespace weft::mpi
