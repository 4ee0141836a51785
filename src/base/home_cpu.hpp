#pragma once

#include "base/clock.hpp"

namespace weft {

/// Where a process belongs when processes outnumber CPUs. Neighbours then share a CPU and its cache, and the
/// CPUs have equal shares, neither of which the kernel arranges for threads that only yield.
/// It is no binding: the kernel may move a thread away, and while it keeps doing so, each return waits
/// longer.
class HomeCpu {
 public:
  /// No home.
  HomeCpu() = default;
  /// For process `index` of `count`, which all have this thread's CPUs. No home if each can have its own.
  HomeCpu(int index, int count) noexcept;

  /// Moves the calling thread home, if it is away and may go there.
  void go_back() noexcept;
  /// For a thread that has to share its CPU: if another is idle, as when most ranks sleep, it lets the kernel
  /// place it anew. Returns whether it did.
  [[nodiscard]] bool seek_idle_cpu() noexcept;

 private:
  int cpu_ = -1;
  int cpus_ = 0;
  Instant next_search_;
  Instant next_return_;
  Duration patience_ = std::chrono::milliseconds(1);
};

}  // namespace weft
