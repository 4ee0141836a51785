#pragma once

#include <span>
#include <string>
#include <vector>

#include "fabric/envelope.hpp"

// What MPI knows of the processes that are its engine's peers: the ranks of its own job, and guests from
// other jobs. A guest is known for as long as a group has it. Any thread may call, with or without the
// engine.
namespace weft::mpi {

struct Acquaintance {
  int rank;                   ///< In its own job.
  std::string neighbourhood;  ///< Its engine's.
};

/// Starts afresh, with each rank's neighbourhood.
void know_ranks(std::span<const std::vector<std::byte>> neighbourhoods);
void add_guest(fabric::PeerId peer, Acquaintance guest);

[[nodiscard]] bool is_guest(fabric::PeerId peer) noexcept;
[[nodiscard]] bool has_had_guests() noexcept;
[[nodiscard]] Acquaintance acquaintance(fabric::PeerId peer);

/// Equal for two processes exactly if they can share memory. The number itself means nothing to another job.
[[nodiscard]] int host_of(fabric::PeerId peer) noexcept;
/// "rank 3", or "rank 3 of a connected job".
[[nodiscard]] std::string name_of(fabric::PeerId peer);

/// For a group's beginning and end.
void hold_guests_among(std::span<const fabric::PeerId> members) noexcept;
void release_guests_among(std::span<const fabric::PeerId> members) noexcept;
/// Has the engine, which must be held, forget the guests that no group has.
void forget_unheld_guests();

}  // namespace weft::mpi
