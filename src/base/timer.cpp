#include "base/timer.hpp"

#include <sys/timerfd.h>
#include <unistd.h>

#include <algorithm>

namespace weft {

Result<> Timer::open(Poller& poller, Watcher& watcher) {
  Fd made(::timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK));
  if (!made) return fail_errno("making a timer");
  return poller.watch(made.get(), watcher).map([&] { fd_ = std::move(made); });
}

void Timer::ring_at(Instant time) const noexcept {
  // A time of zero would stop it.
  const itimerspec plan{.it_value = to_timespec(std::max(time.time_since_epoch(), Duration(1)))};
  ::timerfd_settime(fd(), TFD_TIMER_ABSTIME, &plan, nullptr);
}

void Timer::ring_every(Duration period) const noexcept {
  const itimerspec plan{to_timespec(period), to_timespec(period)};
  ::timerfd_settime(fd(), 0, &plan, nullptr);
}

bool Timer::has_rung() const noexcept {
  std::uint64_t rings = 0;
  return ::read(fd(), &rings, sizeof rings) > 0;
}

}  // namespace weft
