#include "link/tcp/ticker.hpp"

#include <sys/timerfd.h>
#include <unistd.h>

namespace weft::link::tcp {

Ticker::~Ticker() {
  if (timer_) poller_.forget(timer_.get());
}

Result<> Ticker::open() {
  Fd timer(::timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK));
  if (!timer) return fail_errno("making a timer");
  return poller_.watch(timer.get(), *this).map([&] { timer_ = std::move(timer); });
}

void Ticker::on_ready(int fd) {
  std::uint64_t expirations = 0;
  if (::read(fd, &expirations, sizeof expirations) > 0) on_tick_(std::exchange(period_, forever));
}

void Ticker::set(Duration period) noexcept {
  period_ = period;
  const itimerspec plan{.it_value = to_timespec(period)};
  ::timerfd_settime(timer_.get(), 0, &plan, nullptr);
}

}  // namespace weft::link::tcp
