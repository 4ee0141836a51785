#pragma once

#include "mpi/pt2pt/transfer.hpp"

namespace weft::mpi {

/// obstacle_to(), once the engine has seen any fault.
[[nodiscard]] fabric::PeerId find_obstacle_to(const Comm& comm) noexcept;

/// Why the ranks of `comm` can no longer all do their part: a member that has failed, or fabric::revoker. It
/// is no_peer if they can. Pass it to problem_with(). The engine must be held.
[[nodiscard]] inline fabric::PeerId obstacle_to(const Comm& comm) noexcept {
  return engine().has_seen_faults() ? find_obstacle_to(comm) : fabric::no_peer;
}

/// The engine must be held.
inline void raise_any_obstacle(const Comm& comm) {
  if (const fabric::PeerId obstacle = obstacle_to(comm); obstacle != fabric::no_peer) [[unlikely]]
    throw problem_with(obstacle);
}

/// Raises if there is one. The engine must not be held.
inline void require_no_obstacle(const Comm& comm) {
  const fabric::Entry entry = engine().enter();
  raise_any_obstacle(comm);
}

}  // namespace weft::mpi
