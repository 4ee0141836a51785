// What happens when the heap gives no more.
//
// Progress, callbacks and the wording of an error all need a little memory, in places that cannot stop half
// way. So a small allocation that the heap refuses comes from a reserve instead, and what has begun can
// finish. In return, whatever would let the need grow without end asks first, and fails where that is clean.
// Only a large allocation throws by itself, and its caller knows that it is making one.
#pragma once

#include <atomic>

#include "base/bytes.hpp"

namespace weft::reserve {

inline constexpr std::size_t capacity = 4 * mib;
inline constexpr std::size_t largest_block = 256 * kib;

/// For operator new, once the heap has refused. Null if the block is too large, or nothing is left.
[[nodiscard]] void* take(std::size_t size, std::size_t alignment) noexcept;
[[nodiscard]] bool holds(const void* block) noexcept;
void give_back(void* block) noexcept;

/// For a caller that is about to use what has no reserve, such as a C library that crashes without memory.
[[nodiscard]] bool heap_has_room_for(std::size_t size) noexcept;

namespace detail {

[[gnu::visibility("hidden")]] extern constinit std::atomic<bool> is_drawn_on;
[[nodiscard, gnu::cold]] bool lives_on_more_than(std::size_t bytes) noexcept;
[[noreturn, gnu::cold]] void refuse();

}  // namespace detail

/// Before the program starts or makes one more of something: throws std::bad_alloc while we live on the
/// reserve.
inline void refuse_if_in_use() {
  if (detail::is_drawn_on.load(std::memory_order_relaxed) && detail::lives_on_more_than(0)) [[unlikely]]
    detail::refuse();
}

/// Whether nothing more can be taken in from peers: the rest is needed to end things and say why.
[[nodiscard]] inline bool is_low() noexcept {
  return detail::is_drawn_on.load(std::memory_order_relaxed) && detail::lives_on_more_than(capacity / 2);
}

}  // namespace weft::reserve
