#include "bootstrap/lines/ticker.hpp"

#include <sys/timerfd.h>
#include <unistd.h>

namespace weft::bootstrap {

Result<> Ticker::open(Poller& poller, Watcher& watcher) {
  timer_.reset(::timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK));
  if (!timer_) return fail_errno("making a timer");
  return poller.watch(timer_.get(), watcher);
}

void Ticker::set_running(bool wanted) noexcept {
  if (std::exchange(is_running_, wanted) == wanted) return;
  const timespec interval = to_timespec(wanted ? period : Duration::zero());
  const itimerspec plan{interval, interval};
  ::timerfd_settime(timer_.get(), 0, &plan, nullptr);
}

bool Ticker::take_tick() const noexcept {
  std::uint64_t periods = 0;
  return ::read(timer_.get(), &periods, sizeof periods) > 0;
}

}  // namespace weft::bootstrap
