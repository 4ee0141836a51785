#pragma once

#include "base/alarm.hpp"

namespace weft::link::tcp {

/// A timer in the poller, which runs only while somebody needs it.
class Ticker {
 public:
  /// `on_tick` is told the time since the last tick, or since the start. It is never more than the period, so
  /// the time that this process spends stopped is not held against a peer.
  Ticker(Poller& poller, std::function<void(Duration elapsed)> on_tick)
      : alarm_(poller, [this, on_tick = std::move(on_tick)] { on_tick(std::exchange(period_, forever)); }) {}

  [[nodiscard]] Result<> open() { return alarm_.open(); }
  /// Asks for one tick, at the latest after that time.
  void tick_within(Duration period) noexcept {
    if (period >= period_) [[likely]]
      return;
    period_ = period;
    alarm_.ring_by(real_clock().now() + period);
  }

 private:
  Alarm alarm_;
  Duration period_ = forever;
};

}  // namespace weft::link::tcp
