#pragma once

#include <cstdint>

namespace weft::link {

/// Set in a key from Link::register_memory() if no connection of that link does native atomics.
inline constexpr std::uint64_t key_without_atomics = 1ULL << 63;

/// Then the processors must update the memory with atomic instructions only.
[[nodiscard]] constexpr bool takes_native_atomics(std::uint64_t key) noexcept {
  return key != 0 && (key & key_without_atomics) == 0;
}

}  // namespace weft::link
