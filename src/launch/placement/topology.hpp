#pragma once

#include <array>

#include "base/error.hpp"
#include "launch/placement/policy.hpp"

namespace weft::launch {

struct Processor {
  int cpu;
  /// By level, a number that the processors of one part have in common.
  std::array<int, static_cast<std::size_t>(Level::machine) + 1> parts;

  [[nodiscard]] int part(Level level) const noexcept { return parts[static_cast<std::size_t>(level)]; }
};

/// Processors in the machine's own order, in which those of one part stand together.
using Topology = std::vector<Processor>;

/// The given processors, as hwloc sees them. The library is loaded now, and may be missing.
[[nodiscard]] Result<Topology> discover_topology(const Cpus& usable);

/// The processors of each part of one level.
[[nodiscard]] std::vector<Topology> divide(const Topology& topology, Level level);

}  // namespace weft::launch
