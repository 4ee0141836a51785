#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/wire.hpp"

// Both take the same time whatever the digits are, so they suit keys too.
namespace weft {

[[nodiscard]] std::string to_hex(Bytes bytes);
/// Blanks and line ends between the pairs of digits are passed over.
[[nodiscard]] std::optional<Blob> from_hex(std::string_view digits);

}  // namespace weft
