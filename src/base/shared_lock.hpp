#pragma once

#include <atomic>
#include <cstdint>

#include "base/bytes.hpp"
#include "base/pinned.hpp"

namespace weft {

/// A lock for short stretches, in memory that several processes map. Zeroed memory is an open one.
/// Its word names the holder's process, so that a waiter can tell a dead holder from a slow one. A robust
/// pthread mutex can too, but takes a second atomic instruction, which would be a third of a remote add.
class alignas(cache_line) SharedLock : Pinned {
 public:
  /// False, for good, once a process has died holding it: what it guards may be half changed.
  [[nodiscard]] bool lock() noexcept {
    const std::uint64_t name = own_name.load(std::memory_order_relaxed);
    return (name != 0 && try_lock(name)) || lock_slowly();
  }
  void unlock() noexcept { holder_.store(0, std::memory_order_release); }  // Pairs with try_lock().

 private:
  bool try_lock(std::uint64_t name) noexcept {
    std::uint64_t nobody = 0;
    return holder_.compare_exchange_strong(nobody, name, std::memory_order_acquire,
                                           std::memory_order_relaxed);
  }
  bool lock_slowly() noexcept;

  /// This process's PID namespace and id, or zero if they have not been looked up since it was forked.
  static inline constinit std::atomic<std::uint64_t> own_name{0};

  std::atomic<std::uint64_t> holder_{0};
};

}  // namespace weft
