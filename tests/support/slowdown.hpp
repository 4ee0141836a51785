#pragma once

#include <unistd.h>

#include "base/text.hpp"

namespace weft::test {

/// By how much time limits stretch, as they must under emulation.
[[nodiscard]] inline int slowdown() { return to_number(look_up(environ, "TEST_SLOWDOWN")).value_or(1); }

}  // namespace weft::test
