#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <mutex>

#include "base/pinned.hpp"

namespace weft {

/// Identifies the calling thread, in one instruction.
[[nodiscard]] inline const void* this_thread_tag() noexcept { return __builtin_thread_pointer(); }

/// A lock that costs its one regular user a plain store and a recheck. Any other thread takes the favour
/// away with membarrier(2) and uses a mutex; each such meeting makes the favour harder to win back.
/// Without membarrier, and under ThreadSanitizer, it is just the mutex. Not recursive.
class BiasedLock : Pinned {
 public:
  /// A seat belongs to one thread for good, so a thread that lost the favour while preempted
  /// can only ever write its own flag.
  struct Seat {
    std::atomic<const void*> thread{nullptr};
    std::atomic<bool> inside{false};
  };
  /// What unlock() needs: the seat that was used, or null for the mutex.
  using Hold = Seat*;

  BiasedLock();

  [[nodiscard]] Hold lock() noexcept {
    Seat* seat = favoured_.load(std::memory_order_relaxed);
    if (seat->thread.load(std::memory_order_relaxed) == this_thread_tag()) [[likely]] {
      seat->inside.store(true, std::memory_order_relaxed);
      // The membarrier in revoke() turns this into a full fence when it matters.
      std::atomic_signal_fence(std::memory_order_seq_cst);
      if (favoured_.load(std::memory_order_acquire) == seat) [[likely]]
        return seat;
      seat->inside.store(false, std::memory_order_release);
    }
    lock_slowly();
    return nullptr;
  }

  /// For a thread that visits rarely: it never wins the favour, and its visit is not held against the owner.
  [[nodiscard]] Hold lock_as_guest() noexcept;

  void unlock(Hold hold) noexcept {
    if (hold != nullptr) [[likely]] {
      hold->inside.store(false, std::memory_order_release);  // Pairs with the acquire in revoke().
    } else {
      mutex_.unlock();
    }
  }

  /// A hint, for any thread.
  [[nodiscard]] bool favourite_is_inside() const noexcept {
    return favoured_.load(std::memory_order_relaxed)->inside.load(std::memory_order_relaxed);
  }

 private:
  void lock_slowly() noexcept;
  bool revoke() noexcept;
  Seat* seat_of(const void* thread) noexcept;

  std::atomic<Seat*> favoured_{&nobody_};
  std::array<Seat, 8> seats_;
  Seat nobody_;

  std::mutex mutex_;  // Guards the rest, and changes to favoured_.
  const void* last_thread_ = nullptr;
  std::uint32_t streak_ = 0;
  std::uint32_t streak_to_win_ = 1;
  bool can_favour_;
};

}  // namespace weft
