#pragma once

#include <condition_variable>
#include <mutex>

#include "base/clock.hpp"

namespace weft::management {

/// Ends the sleeps of a thread that works in rounds. Any thread may use it.
class Curfew {
 public:
  void declare() {
    const std::scoped_lock lock(mutex_);
    has_come_ = true;
    declared_.notify_all();
  }

  /// False if the curfew has come, now or before.
  bool sleep_until(Instant time) {
    std::unique_lock lock(mutex_);
    return !declared_.wait_until(lock, time, [&] { return has_come_; });
  }

  [[nodiscard]] bool has_come() { return !sleep_until({}); }

 private:
  std::mutex mutex_;
  std::condition_variable declared_;
  bool has_come_ = false;
};

}  // namespace weft::management
