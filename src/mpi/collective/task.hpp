#pragma once

#include <coroutine>
#include <exception>
#include <utility>

namespace weft::mpi::collective {

/// An algorithm, or a part of one, as a coroutine. It starts when it is awaited or given to Call::run().
class [[nodiscard]] Task {
 public:
  struct promise_type;
  using Coroutine = std::coroutine_handle<promise_type>;

  struct promise_type {
    struct ReturnToCaller : std::suspend_always {
      static std::coroutine_handle<> await_suspend(Coroutine finished) noexcept {
        return finished.promise().caller;
      }
    };

    Task get_return_object() noexcept { return Task(Coroutine::from_promise(*this)); }
    static std::suspend_always initial_suspend() noexcept { return {}; }
    static ReturnToCaller final_suspend() noexcept { return {}; }
    static void return_void() noexcept {}
    void unhandled_exception() noexcept { exception = std::current_exception(); }

    std::coroutine_handle<> caller = std::noop_coroutine();
    std::exception_ptr exception;
  };

  Task(Task&& other) noexcept : coroutine_(std::exchange(other.coroutine_, nullptr)) {}
  ~Task() {
    if (coroutine_) coroutine_.destroy();
  }

  [[nodiscard]] std::coroutine_handle<> coroutine() const noexcept { return coroutine_; }

  static bool await_ready() noexcept { return false; }
  [[nodiscard]] std::coroutine_handle<> await_suspend(std::coroutine_handle<> caller) const noexcept {
    coroutine_.promise().caller = caller;
    return coroutine_;
  }
  void await_resume() const {
    if (const std::exception_ptr& exception = coroutine_.promise().exception)
      std::rethrow_exception(exception);
  }

 private:
  explicit Task(Coroutine coroutine) noexcept : coroutine_(coroutine) {}

  Coroutine coroutine_;
};

}  // namespace weft::mpi::collective
