#pragma once

#include "base/poller.hpp"

namespace weft {

/// A descriptor in a poller that becomes readable in time. Each plan replaces the one before.
class Timer {
 public:
  [[nodiscard]] Result<> open(Poller& poller, Watcher& watcher);

  void ring_at(Instant time) const noexcept;
  /// Zero stops it.
  void ring_every(Duration period) const noexcept;
  /// Whether it has rung, once or more, since it was last asked.
  [[nodiscard]] bool has_rung() const noexcept;

  /// Negative until it is open.
  [[nodiscard]] int fd() const noexcept { return fd_.get(); }

 private:
  Fd fd_;
};

}  // namespace weft
