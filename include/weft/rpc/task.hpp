#pragma once

#include <condition_variable>
#include <coroutine>
#include <exception>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>
#include <variant>

namespace weft::inline v1::rpc {
namespace detail {

/// What a coroutine leaves behind.
template <class T>
struct Legacy {
  std::mutex mutex;
  std::condition_variable ended;
  bool has_ended = false;
  std::coroutine_handle<> heir;
  std::optional<std::conditional_t<std::is_void_v<T>, std::monostate, T>> value;
  std::exception_ptr exception;
};

template <class T>
struct Returning {
  void return_value(T value) { legacy->value.emplace(std::move(value)); }
  std::shared_ptr<Legacy<T>> legacy = std::make_shared<Legacy<T>>();
};

template <>
struct Returning<void> {
  void return_void() noexcept {}
  std::shared_ptr<Legacy<void>> legacy = std::make_shared<Legacy<void>>();
};

}  // namespace detail

/// A coroutine type for programs that have none. It starts at once, and runs to its end even if this is
/// destroyed. Take its result once, by wait() or `co_await`, which also rethrow its exception.
template <class T = void>
class Task {
 public:
  // NOLINTNEXTLINE(readability-identifier-naming): the language names it.
  struct promise_type : detail::Returning<T> {
    struct Ending : std::suspend_always {
      // The frame goes first, so that whoever waits finds the parameters destroyed.
      void await_suspend(std::coroutine_handle<promise_type> self) const noexcept {
        const auto legacy = std::move(self.promise().legacy);
        self.destroy();
        std::unique_lock lock(legacy->mutex);
        legacy->has_ended = true;
        const std::coroutine_handle<> heir = legacy->heir;
        lock.unlock();
        legacy->ended.notify_all();
        if (heir) heir.resume();
      }
    };

    Task get_return_object() { return Task(this->legacy); }
    std::suspend_never initial_suspend() noexcept { return {}; }
    Ending final_suspend() noexcept { return {}; }
    void unhandled_exception() noexcept { this->legacy->exception = std::current_exception(); }
  };

  /// Not inside a coroutine: it may be holding the very thread that this one needs.
  T wait() const {
    std::unique_lock lock(legacy_->mutex);
    legacy_->ended.wait(lock, [&] { return legacy_->has_ended; });
    if (legacy_->exception) std::rethrow_exception(legacy_->exception);
    if constexpr (!std::is_void_v<T>) return std::move(*legacy_->value);
  }

  [[nodiscard]] bool await_ready() const noexcept { return false; }
  [[nodiscard]] bool await_suspend(std::coroutine_handle<> heir) const {
    const auto legacy = legacy_;  // Once the lock is free, the heir may destroy us.
    const std::scoped_lock lock(legacy->mutex);
    legacy->heir = heir;
    return !legacy->has_ended;
  }
  T await_resume() const { return wait(); }

 private:
  explicit Task(std::shared_ptr<detail::Legacy<T>> legacy) noexcept : legacy_(std::move(legacy)) {}

  std::shared_ptr<detail::Legacy<T>> legacy_;
};

}  // namespace weft::inline v1::rpc
