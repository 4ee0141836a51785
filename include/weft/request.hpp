#pragma once

#include <weft/result.hpp>

#include <concepts>
#include <memory>
#include <new>
#include <optional>

namespace weft::inline v1 {

/// Any number but any_tag.
using Tag = std::uint64_t;
inline constexpr Tag any_tag = WEFT_ANY_TAG;

/// What an operation came to. For a receive, these are the message's.
struct Completion {
  Peer peer;
  Tag tag;
  std::size_t size;  ///< In bytes.
};

namespace detail {

inline constexpr weft_completion blank_completion{sizeof(weft_completion), WEFT_ANY_PEER, 0, 0};

inline Result<Completion> outcome(int code, const weft_completion& done) {
  if (code != 0) return last_error(code, done.peer);
  return Completion{Peer{done.peer}, done.tag, done.length};
}

}  // namespace detail

/// An operation under way. It completes exactly once, even if the peer dies, and with no further call.
/// Its memory is the library's until then. Destroying a request cancels it and waits for that.
class [[nodiscard]] Request {
 public:
  /// Makes progress, and never blocks.
  [[nodiscard]] bool is_done() const noexcept { return weft_is_done(handle_.get()) != 0; }

  /// Blocks until it is done. It may be called again, and by several threads.
  Result<Completion> wait() const {
    weft_completion done = detail::blank_completion;
    return detail::outcome(weft_wait(handle_.get(), &done), done);
  }

  /// A receive that has no message yet, or a send that has not been delivered, completes with `cancelled`.
  /// Anything else completes as it would have.
  void cancel() const noexcept { weft_cancel(handle_.get()); }

  /// Gives the request up, and has `callback(Result<Completion>)` called once when it is done: on any thread
  /// that is in a call on the endpoint, or on the library's own. No lock is held, so it may use the endpoint,
  /// but not destroy it. It must not throw, and other completions may wait while it runs.
  /// One that captures up to four references or numbers costs no allocation.
  template <std::invocable<Result<Completion>> Callback>
  void then(Callback callback) && {
    alignas(8) unsigned char state[WEFT_CALLBACK_STATE_SIZE]{};
    if constexpr (std::is_trivially_copyable_v<Callback> && sizeof callback <= sizeof state &&
                  alignof(Callback) <= 8) {
      new (state) Callback(std::move(callback));
      weft_then(handle_.release(), call<Callback>, state);
    } else {
      std::move(*this).then([kept = new Callback(std::move(callback))](Result<Completion>&& result) {
        (*std::unique_ptr<Callback>(kept))(std::move(result));
      });
    }
  }

 private:
  friend class Endpoint;
  friend class Queue;

  explicit Request(weft_request* handle) noexcept : handle_(handle) {}

  template <class Callback>
  static void call(void* state, int code, const weft_completion* done) noexcept {
    (*std::launder(static_cast<Callback*>(state)))(detail::outcome(code, *done));
  }

  std::unique_ptr<weft_request, detail::Releaser<weft_free>> handle_;
};

/// Collects requests as they complete, for a program with an event loop. Any thread may use it.
/// Destroying it destroys the requests in it.
class Queue {
 public:
  struct Event {
    std::uint64_t token;
    Result<Completion> result;
  };

  /// The request must be of the queue's endpoint.
  Result<> add(Request request, std::uint64_t token) const {
    return detail::check(weft_queue_add(handle_.get(), request.handle_.release(), token));
  }

  /// Takes out a request that is done, if there is one. It makes progress, and never blocks.
  [[nodiscard]] std::optional<Event> poll() const {
    std::uint64_t token = 0;
    weft_completion done = detail::blank_completion;
    const int code = weft_queue_poll(handle_.get(), &token, &done);
    return code < 0 ? std::nullopt : std::optional(Event{token, detail::outcome(code, done)});
  }

  /// Readable when poll() has something, and at times when it has not: call that until it gives nothing, and
  /// then sleep. For poll(2), epoll and select only; never read or close it.
  [[nodiscard]] int descriptor() const noexcept { return weft_queue_descriptor(handle_.get()); }

 private:
  friend class Endpoint;

  explicit Queue(weft_queue* handle) noexcept : handle_(handle) {}

  std::unique_ptr<weft_queue, detail::Releaser<weft_queue_close>> handle_;
};

}  // namespace weft::inline v1
