#pragma once

#include "bootstrap/inspection/picture.hpp"

// What a rank finds out about itself from the system.
namespace weft::bootstrap {

/// All that are not Weft's own, the caller's included. At least one.
[[nodiscard]] int count_threads();

/// Where the program has called into Weft, on this thread.
[[nodiscard]] CallSite own_call_site();

[[nodiscard]] std::string own_command();

}  // namespace weft::bootstrap
