#include "base/alarm.hpp"

#include <sys/timerfd.h>
#include <unistd.h>

namespace weft {

Alarm::~Alarm() {
  if (timer_) poller_.forget(timer_.get());
}

Result<> Alarm::open() {
  Fd timer(::timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK));
  if (!timer) return fail_errno("making a timer");
  return poller_.watch(timer.get(), *this).map([&] { timer_ = std::move(timer); });
}

void Alarm::on_ready(int fd) {
  if (std::uint64_t rings = 0; ::read(fd, &rings, sizeof rings) <= 0) return;
  time_ = Instant::max();
  on_time_();
}

void Alarm::set(Instant time) noexcept {
  time_ = time;
  // A time of zero would switch the timer off.
  const itimerspec plan{.it_value = to_timespec(std::max(time.time_since_epoch(), Duration(1)))};
  ::timerfd_settime(timer_.get(), TFD_TIMER_ABSTIME, &plan, nullptr);
}

}  // namespace weft
