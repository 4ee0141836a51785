#pragma once

#include <atomic>
#include <cstdint>

#include "base/clock.hpp"

namespace weft {

/// Sleeps while `word` holds `seen`, at most for `limit`. May return early. Within one process only.
void futex_wait(const std::atomic<std::uint32_t>& word, std::uint32_t seen, Duration limit) noexcept;
void futex_wake_all(const std::atomic<std::uint32_t>& word) noexcept;

/// Tells the processor that this is a spin loop.
inline void cpu_relax() noexcept {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

}  // namespace weft
