#pragma once

#include "fabric/engine.hpp"
#include "mpi/common/problem.hpp"
#include "mpi/communicator/comm.hpp"
#include "mpi/environment/process.hpp"
#include "mpi/pt2pt/status.hpp"

// How MPI's ranks, tags and results map to the fabric's.
namespace weft::mpi {

[[nodiscard]] inline fabric::Engine& engine() noexcept { return *process.engine; }

[[noreturn]] void reject_rank(const char* name, int rank, const Comm& comm);
[[noreturn]] void reject_tag(const char* name, int tag);

/// no_peer for MPI_PROC_NULL.
[[nodiscard]] inline fabric::PeerId peer_at(int rank, const Comm& comm, const char* name) {
  if (static_cast<std::size_t>(rank) < comm.peers().size()) [[likely]]
    return comm.peers()[rank];
  if (rank != proc_null) reject_rank(name, rank, comm);
  return fabric::no_peer;
}

/// Where a message goes. The peer is no_peer for MPI_PROC_NULL.
struct Destination {
  Destination(int rank, int tag, const Comm& comm, const char* tag_name = "tag")
      : envelope{static_cast<std::uint64_t>(comm.context()), static_cast<std::uint64_t>(tag), comm.rank()},
        peer(peer_at(rank, comm, "dest")) {
    if (tag < 0) reject_tag(tag_name, tag);
  }

  void address(fabric::Send& send) const noexcept {
    send.envelope = {envelope.context, envelope.tag, envelope.source};
    send.peer = peer;
  }

  fabric::Envelope envelope;
  fabric::PeerId peer;
};

/// Where a message may come from. The peer is no_peer for MPI_PROC_NULL, and every_peer for MPI_ANY_SOURCE.
struct Origin {
  static_assert(any_source == fabric::any_source);

  Origin(int rank, int tag, const Comm& comm, const char* tag_name = "tag")
      : pattern{static_cast<std::uint64_t>(comm.context()), static_cast<std::uint64_t>(tag),
                tag == any_tag ? ~std::uint64_t{0} : 0, rank},
        peer(rank == any_source ? fabric::every_peer : peer_at(rank, comm, "source")) {
    if (tag < 0 && tag != any_tag) reject_tag(tag_name, tag);
  }

  void address(fabric::Receive& receive) const noexcept {
    receive.pattern = {pattern.context, pattern.tag, pattern.ignore,
                       pattern.source};  // Keeps it in registers.
    receive.depends_on = peer;
  }

  fabric::Pattern pattern;
  fabric::PeerId peer;
};

inline constexpr Status status_from_nobody{.source = proc_null};

[[nodiscard]] inline Status status_of(const fabric::MessageInfo& message) noexcept {
  return {message.envelope.source, static_cast<int>(message.envelope.tag), static_cast<Count>(message.size)};
}

[[nodiscard]] inline Status status_of(const fabric::Receive& receive) noexcept {
  if (receive.outcome == Errc::ok) [[likely]]
    return status_of(receive.message);
  if (receive.outcome != Errc::truncated) return {.cancelled = receive.outcome == Errc::cancelled};
  Status status = status_of(receive.message);
  status.size = static_cast<Count>(receive.data.size);
  return status;
}

[[nodiscard]] constexpr bool is_failure(Errc outcome) noexcept {
  return outcome != Errc::ok && outcome != Errc::cancelled;
}

/// A job that goes on has ULFM's class. Any other is being aborted.
[[nodiscard]] inline ErrorClass class_of_death() noexcept {
  return process.survives ? ErrorClass::proc_failed : ErrorClass::proc_aborted;
}

// These need the engine held. The operations are done, and neither `ok` nor `cancelled`.
[[nodiscard]] Problem problem_with(fabric::PeerId ended);
[[nodiscard]] Problem problem_with(const fabric::Send& send);
[[nodiscard]] Problem problem_with(const fabric::Receive& receive);

}  // namespace weft::mpi
