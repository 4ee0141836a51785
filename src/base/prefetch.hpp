#pragma once

namespace weft {

/// Asks for a cache line that is about to be written, so that other cores give up their copies early.
inline void prefetch_for_writing(const void* address) noexcept {
#ifdef __x86_64__
  // For the baseline instruction set, the built-in only reads.
  asm volatile("prefetchw %0" : : "m"(*static_cast<const char*>(address)));
#else
  __builtin_prefetch(address, 1);
#endif
}

}  // namespace weft
