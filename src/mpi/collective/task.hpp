#pragma once

#include <coroutine>
#include <exception>
#include <utility>

// GCC takes a source file that is compiled with others for a header, whose coroutines may hold no private
// type.
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wsubobject-linkage"
#endif

namespace weft::mpi::collective {

/// An algorithm, or a part of one, as a coroutine. It starts when it is awaited or given to its Call.
class [[nodiscard]] Task {
 public:
  struct Promise;
  using promise_type = Promise;  // NOLINT(readability-identifier-naming): the language names it.
  using Coroutine = std::coroutine_handle<Promise>;

  struct Promise {
    struct ReturnToCaller : std::suspend_always {
      [[nodiscard]] std::coroutine_handle<> await_suspend(Coroutine finished) const noexcept {
        return finished.promise().caller;
      }
    };

    Task get_return_object() noexcept { return Task(Coroutine::from_promise(*this)); }
    [[nodiscard]] std::suspend_always initial_suspend() const noexcept { return {}; }
    [[nodiscard]] ReturnToCaller final_suspend() const noexcept { return {}; }
    void return_void() const noexcept {}
    void unhandled_exception() noexcept { exception = std::current_exception(); }

    std::coroutine_handle<> caller = std::noop_coroutine();
    std::exception_ptr exception;
  };

  /// Nothing to do.
  Task() = default;
  Task(Task&& other) noexcept : coroutine_(std::exchange(other.coroutine_, nullptr)) {}
  ~Task() {
    if (coroutine_) coroutine_.destroy();
  }

  [[nodiscard]] std::coroutine_handle<> coroutine() const noexcept { return coroutine_; }

  [[nodiscard]] bool await_ready() const noexcept { return !coroutine_; }
  [[nodiscard]] std::coroutine_handle<> await_suspend(std::coroutine_handle<> caller) const noexcept {
    coroutine_.promise().caller = caller;
    return coroutine_;
  }
  void await_resume() const {
    if (coroutine_ && coroutine_.promise().exception) std::rethrow_exception(coroutine_.promise().exception);
  }

 private:
  explicit Task(Coroutine coroutine) noexcept : coroutine_(coroutine) {}

  Coroutine coroutine_;
};

}  // namespace weft::mpi::collective
