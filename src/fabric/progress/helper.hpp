#pragma once

#include <pthread.h>

#include "fabric/progress/waiter.hpp"

namespace weft::fabric {

/// The thread that turns an engine while the application does not. As long as the application makes
/// progress it only glances at a counter; when that stands still, it takes over and sleeps on the links.
class Helper : Pinned {
 public:
  [[nodiscard]] static Result<std::unique_ptr<Helper>> start(Gate& gate, Progress& progress, Waiter& waiter);

  /// Joins the thread. The caller must not hold the engine.
  ~Helper();

 private:
  Helper(Gate& gate, Progress& progress, Waiter& waiter, Bell bell) noexcept
      : gate_(gate), progress_(progress), waiter_(waiter), bell_(std::move(bell)) {}

  void run();
  void stand_in();
  [[nodiscard]] bool is_stopping() const noexcept { return stopping_.load(std::memory_order_acquire); }

  Gate& gate_;
  Progress& progress_;
  Waiter& waiter_;
  Bell bell_;
  std::atomic<bool> stopping_{false};
  std::optional<pthread_t> thread_;
};

}  // namespace weft::fabric
