#pragma once

#include "base/error.hpp"

namespace weft::launch {

/// Makes sure that we, and the ranks that inherit our limit, can open what so many ranks here and
/// so many other hosts need.
/// Call it first: it also fills any of the three standard descriptors that is closed.
[[nodiscard]] Result<> prepare_process(int ranks, int hosts);

}  // namespace weft::launch
