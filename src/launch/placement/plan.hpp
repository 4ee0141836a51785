#pragma once

#include "launch/placement/topology.hpp"

namespace weft::launch {

struct Demand {
  int ranks;
  std::optional<int> threads;  ///< Of each rank, if known.
};

/// Whether the user has left the choice to Weft.
[[nodiscard]] bool is_automatic(const Policy& policy) noexcept;

/// The processors of each rank, or nothing if the ranks are better left to the kernel.
/// `free` are those that no other job is bound to.
[[nodiscard]] std::vector<Cpus> plan_bindings(const Topology& topology, const Cpus& free,
                                              const Policy& policy, const Demand& demand);

}  // namespace weft::launch
