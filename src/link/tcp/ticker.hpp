#pragma once

#include <functional>

#include "base/pinned.hpp"
#include "base/poller.hpp"

namespace weft::link::tcp {

/// A timer in the poller, which runs only while somebody needs it.
class Ticker final : Watcher, Pinned {
 public:
  /// `on_tick` is told the time since the last tick, or since the start. It is never more than the period, so
  /// the time that this process spends stopped is not held against a peer.
  Ticker(Poller& poller, std::function<void(Duration elapsed)> on_tick)
      : poller_(poller), on_tick_(std::move(on_tick)) {}
  ~Ticker() override;

  [[nodiscard]] Result<> open();
  /// Asks for one tick, at the latest after that time.
  void tick_within(Duration period) noexcept {
    if (period < period_) [[unlikely]]
      set(period);
  }

 private:
  void on_ready(int fd) override;
  void set(Duration period) noexcept;

  Poller& poller_;
  std::function<void(Duration)> on_tick_;
  Fd timer_;
  Duration period_ = forever;
};

}  // namespace weft::link::tcp
