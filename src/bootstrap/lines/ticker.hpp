#pragma once

#include "base/timer.hpp"

namespace weft::bootstrap {

/// Patience with other hosts is counted in ticks, so that the time that we spend stopped does not count.
class Ticker {
 public:
  static constexpr Duration period = std::chrono::milliseconds(250);

  /// It does not run yet.
  [[nodiscard]] Result<> open(Poller& poller, Watcher& watcher) { return timer_.open(poller, watcher); }
  void set_running(bool wanted) noexcept {
    if (std::exchange(is_running_, wanted) != wanted) timer_.ring_every(wanted ? period : Duration::zero());
  }
  /// Whether a period has passed, or several.
  [[nodiscard]] bool take_tick() const noexcept { return timer_.has_rung(); }
  [[nodiscard]] int fd() const noexcept { return timer_.fd(); }

 private:
  Timer timer_;
  bool is_running_ = false;
};

}  // namespace weft::bootstrap
