#pragma once

#include "base/bytes.hpp"

namespace weft::cli {

/// How much of a message is written and checked. The ends are cheap enough for a timed loop.
enum class Coverage : std::uint8_t { ends, every_byte };

/// Calls `visit(offset, value)` for each covered byte of the message with this serial number.
template <class Visit>
void for_each_covered(std::size_t size, std::uint64_t serial, Coverage coverage, Visit visit) {
  const auto at = [&](std::size_t offset) {
    // The hash keeps a piece that lands at a wrong offset from looking right.
    visit(offset, static_cast<std::byte>(serial + ((offset * 0x9E37'79B9'7F4A'7C15) >> 56U)));
  };
  if (coverage == Coverage::every_byte) {
    for (std::size_t offset = 0; offset < size; ++offset) at(offset);
  } else if (size != 0) {
    at(0);
    at(size - 1);
  }
}

inline void write_pattern(MutableBytes message, std::uint64_t serial, Coverage coverage) {
  for_each_covered(message.size(), serial, coverage,
                   [&](std::size_t offset, std::byte value) { message[offset] = value; });
}

[[nodiscard]] inline bool holds_pattern(Bytes message, std::uint64_t serial, Coverage coverage) {
  bool holds = true;
  for_each_covered(message.size(), serial, coverage,
                   [&](std::size_t offset, std::byte value) { holds &= message[offset] == value; });
  return holds;
}

}  // namespace weft::cli
