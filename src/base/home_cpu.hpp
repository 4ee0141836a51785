#pragma once

#include "base/clock.hpp"

namespace weft {

/// Where a process belongs when processes outnumber CPUs. Neighbours then share a CPU and its cache, and the
/// CPUs have equal shares, neither of which the kernel arranges for threads that only yield.
/// It is no binding: the kernel may move a thread away, and each time it does, the next return waits longer.
class HomeCpu {
 public:
  /// No home.
  HomeCpu() = default;
  /// For process `index` of `count`, which all have this thread's CPUs. No home if each can have its own.
  HomeCpu(int index, int count) noexcept;

  /// Moves the calling thread home, if it is away and may go there.
  void go_back() noexcept;

 private:
  int cpu_ = -1;
  Instant next_return_;
  Duration patience_ = std::chrono::milliseconds(1);
};

}  // namespace weft
