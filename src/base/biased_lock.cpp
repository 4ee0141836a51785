#include "base/biased_lock.hpp"

#include <linux/membarrier.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <tuple>

#if defined(__SANITIZE_THREAD__)
#define WEFT_UNDER_TSAN 1
#elif defined(__has_feature)
#if __has_feature(thread_sanitizer)
#define WEFT_UNDER_TSAN 1
#endif
#endif

namespace weft {
namespace {

bool membarrier(int command) noexcept { return ::syscall(SYS_membarrier, command, 0, 0) == 0; }

bool register_for_membarrier() noexcept {
#ifdef WEFT_UNDER_TSAN
  return false;
#else
  return membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED);
#endif
}

constexpr std::uint32_t longest_streak_to_win = 1U << 14;

// A guest runs callbacks, which take the lock without knowing whose thread they are on.
constinit thread_local const BiasedLock* guest_of = nullptr;

}  // namespace

BiasedLock::BiasedLock() : can_favour_(register_for_membarrier()) {}

BiasedLock::Hold BiasedLock::lock_as_guest() noexcept {
  guest_of = this;
  mutex_.lock();
  revoke();
  return nullptr;
}

void BiasedLock::lock_slowly() noexcept {
  if (guest_of == this) {
    std::ignore = lock_as_guest();
    return;
  }
  mutex_.lock();
  if (revoke()) streak_to_win_ = std::min(streak_to_win_ * 4, longest_streak_to_win);

  const void* self = this_thread_tag();
  streak_ = self == last_thread_ ? std::min(streak_ + 1, longest_streak_to_win) : 1;
  last_thread_ = self;
  if (can_favour_ && streak_ >= streak_to_win_) favoured_.store(seat_of(self), std::memory_order_release);
}

bool BiasedLock::revoke() noexcept {
  Seat* seat = favoured_.load(std::memory_order_relaxed);
  if (seat == &nobody_) return false;
  favoured_.store(&nobody_, std::memory_order_seq_cst);

  // After this the owner has either seen the change, or shown that it is inside.
  if (!membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED)) {
    can_favour_ = false;  // A filter installed since we registered. No store stays buffered for this long.
    ::usleep(2000);
  }
  for (int tries = 0; seat->inside.load(std::memory_order_acquire); ++tries) {
    tries < 100 ? ::sched_yield() : ::usleep(100);
  }
  return true;
}

BiasedLock::Seat* BiasedLock::seat_of(const void* thread) noexcept {
  for (Seat& seat : seats_) {
    if (seat.thread.load(std::memory_order_relaxed) == nullptr) {
      seat.thread.store(thread, std::memory_order_relaxed);
    }
    if (seat.thread.load(std::memory_order_relaxed) == thread) return &seat;
  }
  return &nobody_;
}

}  // namespace weft
