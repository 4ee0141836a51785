#pragma once

#include "base/error.hpp"

namespace weft::launch {

/// Makes sure that we, and the ranks that inherit our limit, can open what a job of this size needs.
/// Call it first: it also fills any of the three standard descriptors that is closed.
[[nodiscard]] Result<> reserve_descriptors(int ranks, int cpus);

}  // namespace weft::launch
