#pragma once

#include "mpi/one_sided/window.hpp"

// The few steps that make up an access to memory that this process has mapped.
namespace weft::mpi::one_sided {

/// Whether an access to the target may begin.
[[nodiscard]] inline bool is_open(Window& window, const Target& target) noexcept {
  return window.epochs().access.load(std::memory_order_relaxed) >= Epoch::fence ||
         target.hold.load(std::memory_order_relaxed) >= Hold::shared;
}

[[nodiscard]] constexpr bool is_lock(Hold hold) noexcept {
  return hold >= Hold::shared && hold != Hold::started;
}

/// Whether the target may be flushed.
[[nodiscard]] inline bool is_locked(Window& window, const Target& target) noexcept {
  return window.epochs().access.load(std::memory_order_relaxed) == Epoch::lock_all ||
         is_lock(target.hold.load(std::memory_order_relaxed));
}

/// Whether so many bytes at that displacement do.
[[nodiscard]] inline bool lies_inside(const Target& target, Aint displacement, std::size_t size) noexcept {
  std::int64_t start = 0;
  return displacement >= 0 && !__builtin_mul_overflow(displacement, target.unit, &start) &&
         fits(start, size, target.region.size);
}

/// A rank may move data within its own window.
inline void move_bytes(std::byte* to, const std::byte* from, std::size_t size) noexcept {
  if (size == sizeof(std::uint64_t)) {
    store(to, load<std::uint64_t>(from));
  } else {
    std::memmove(to, from, size);
  }
}

/// Later loads, of any window, must not pass our stores to a mapped one.
inline void order_memory() noexcept { std::atomic_thread_fence(std::memory_order_seq_cst); }

}  // namespace weft::mpi::one_sided
