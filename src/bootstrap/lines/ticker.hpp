#pragma once

#include "base/poller.hpp"

namespace weft::bootstrap {

/// Patience with other hosts is counted in ticks, so that the time that we spend stopped does not count.
class Ticker {
 public:
  static constexpr Duration period = std::chrono::milliseconds(250);

  /// It does not run yet.
  [[nodiscard]] Result<> open(Poller& poller, Watcher& watcher);
  void set_running(bool wanted) noexcept;
  /// Whether a period has passed, or several.
  [[nodiscard]] bool take_tick() const noexcept;
  [[nodiscard]] int fd() const noexcept { return timer_.get(); }

 private:
  Fd timer_;
  bool is_running_ = false;
};

}  // namespace weft::bootstrap
