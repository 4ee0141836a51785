#pragma once

#include "sim/network.hpp"

namespace weft::sim {

/// One connection's native accesses. Each takes effect after a delay of its own, whatever the frames and the
/// owner do. Its source is read only then, and its result is written later still, just as it is reported.
class NativeQueue {
 public:
  NativeQueue(Network& network, EngineId owner) noexcept : network_(network), owner_(owner) {}

  [[nodiscard]] std::size_t size() const noexcept { return under_way_.size(); }

  void start(const link::NativeAccess& access);
  /// For those that are due.
  void take_effect();
  /// Whether the oldest can be finished.
  [[nodiscard]] bool has_outcome() const noexcept;
  Errc finish();

 private:
  struct Entry {
    link::NativeAccess access;
    Instant due;
    Errc outcome = Errc::ok;
    Blob fetched;
  };

  Errc perform(Entry& entry);

  Network& network_;
  EngineId owner_;
  std::deque<Entry> under_way_;
  std::size_t in_effect_ = 0;  // So many at the front.
};

}  // namespace weft::sim
