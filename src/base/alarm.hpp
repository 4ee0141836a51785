#pragma once

#include <functional>

#include "base/pinned.hpp"
#include "base/timer.hpp"

namespace weft {

/// A point in time as an event of a poller.
class Alarm final : Watcher, Pinned {
 public:
  /// `on_time` may destroy the alarm, as the last thing that it does with what it has captured.
  Alarm(Poller& poller, std::function<void()> on_time) : poller_(poller), on_time_(std::move(on_time)) {}
  ~Alarm() override;

  [[nodiscard]] Result<> open() { return timer_.open(poller_, *this); }
  /// It rings once, at the earliest time that it has been given since it last rang.
  void ring_by(Instant time) noexcept {
    if (time < time_) [[unlikely]]
      timer_.ring_at(time_ = time);
  }

 private:
  void on_ready(int fd) override;

  Poller& poller_;
  std::function<void()> on_time_;
  Timer timer_;
  Instant time_ = Instant::max();
};

/// `from + span`, or the end of time if that is beyond it.
[[nodiscard]] constexpr Instant later(Instant from, Duration span) noexcept {
  return span >= Instant::max() - from ? Instant::max() : from + span;
}

}  // namespace weft
