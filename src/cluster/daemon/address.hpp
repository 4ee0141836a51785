#pragma once

#include <string_view>

namespace weft::management {

/// Whether a client could call it. It stands apart since the core's Result and the public one do not mix.
[[nodiscard]] bool is_address(std::string_view text);

}  // namespace weft::management
