#pragma once

#include "base/futex.hpp"
#include "fabric/operation.hpp"

namespace weft::fabric {

/// Where operations end, and where threads that do not poll sleep until there is news.
class Completions {
 public:
  void complete(Operation& operation, Errc outcome) noexcept {
    operation.outcome = outcome;
    ++count_;
    if (operation.on_done != nullptr) [[unlikely]]
      callbacks_.push_back(operation);
    // Without a callback, the owner may destroy the operation from here on.
    operation.done.store(true, std::memory_order_release);
    announce();
  }

  void add_errand(Operation& errand) noexcept {
    errands_.push_back(errand);
    announce();
  }

  void announce() noexcept {
    if (has_listeners_) [[unlikely]] {
      has_listeners_ = false;
      news_.fetch_add(1, std::memory_order_relaxed);
      futex_wake_all(news_);
    }
  }

  /// Call with the engine held, then release it and pass the result to await_news().
  [[nodiscard]] std::uint32_t listen() noexcept {
    has_listeners_ = true;
    return news_.load(std::memory_order_relaxed);
  }
  void await_news(std::uint32_t seen, Duration limit) const noexcept { futex_wait(news_, seen, limit); }

  [[nodiscard]] std::uint64_t count() const noexcept { return count_; }
  [[nodiscard]] bool has_callbacks() const noexcept { return !callbacks_.empty() || !errands_.empty(); }
  [[nodiscard]] Operation* next_callback(bool takes_errands) noexcept {
    return callbacks_.empty() && takes_errands ? errands_.pop_front() : callbacks_.pop_front();
  }

 private:
  List<Operation, &Operation::ready_hook> callbacks_;
  List<Operation, &Operation::ready_hook> errands_;  // Callbacks that the helper thread must leave.
  std::uint64_t count_ = 0;
  bool has_listeners_ = false;
  std::atomic<std::uint32_t> news_{0};
};

}  // namespace weft::fabric
