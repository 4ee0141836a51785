#pragma once

#include <functional>

#include "base/pinned.hpp"
#include "base/poller.hpp"

namespace weft {

/// A point in time as an event of a poller.
class Alarm final : Watcher, Pinned {
 public:
  /// `on_time` may destroy the alarm, as the last thing that it does with what it has captured.
  Alarm(Poller& poller, std::function<void()> on_time) : poller_(poller), on_time_(std::move(on_time)) {}
  ~Alarm() override;

  [[nodiscard]] Result<> open();
  /// It rings once, at the earliest time that it has been given since it last rang.
  void ring_by(Instant time) noexcept {
    if (time < time_) [[unlikely]]
      set(time);
  }

 private:
  void on_ready(int fd) override;
  void set(Instant time) noexcept;

  Poller& poller_;
  std::function<void()> on_time_;
  Fd timer_;
  Instant time_ = Instant::max();
};

/// `from + span`, or the end of time if that is beyond it.
[[nodiscard]] constexpr Instant later(Instant from, Duration span) noexcept {
  return span >= Instant::max() - from ? Instant::max() : from + span;
}

}  // namespace weft
