#pragma once

#include <weft/abi.h>

#include <cstdint>
#include <exception>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>
#include <variant>

namespace weft::inline v1 {

/// An endpoint's own name for another, or for itself. In a job, rank r is Peer{r} to all.
enum class Peer : std::uint32_t {};
inline constexpr Peer any_peer{WEFT_ANY_PEER};

/// A later release may add codes.
enum class Errc {
  truncated = WEFT_TRUNCATED,        ///< The message was longer than the buffer, which holds its beginning.
  cancelled = WEFT_CANCELLED,        ///< It has had no effect.
  peer_failed = WEFT_PEER_FAILED,    ///< The peer died, or its connection broke.
  peer_closed = WEFT_PEER_CLOSED,    ///< The peer closed in good order, or this endpoint did.
  unreachable = WEFT_UNREACHABLE,    ///< No connection could be made.
  denied = WEFT_DENIED,              ///< Another user key, or a write to a read-only region.
  invalid = WEFT_INVALID,            ///< A bad argument or setting.
  no_memory = WEFT_NO_MEMORY,        ///< Here or at the peer.
  system = WEFT_SYSTEM,              ///< A system call failed.
  stale_key = WEFT_STALE_KEY,        ///< The peer has no such region, or no longer.
  out_of_range = WEFT_OUT_OF_RANGE,  ///< The access does not lie inside the region.

  // Of calls. rpc::Client says after which of these a call may have run.
  timed_out = WEFT_TIMED_OUT,            ///< It was sent, and no reply came by its deadline.
  abandoned = WEFT_ABANDONED,            ///< It was given up after it had been sent.
  busy = WEFT_BUSY,                      ///< A queue is full. Try again later.
  unknown_method = WEFT_UNKNOWN_METHOD,  ///< The server has no handler for it.
  too_large = WEFT_TOO_LARGE,            ///< The request is longer than the server takes.
  failed = WEFT_FAILED,                  ///< The handler has returned an error.
};

struct Error {
  Errc code;
  Peer peer;            ///< Whom it concerns, or any_peer.
  std::string message;  ///< The cause, for people. Its wording may change.
};

/// Only Result::value() throws it.
class Exception : public std::runtime_error {
 public:
  explicit Exception(Error error) : std::runtime_error(error.message), error_(std::move(error)) {}
  [[nodiscard]] const Error& error() const noexcept { return error_; }

 private:
  Error error_;
};

/// A value, or the reason why there is none.
template <class T = void>
class [[nodiscard]] Result {
  using Value = std::conditional_t<std::is_void_v<T>, std::monostate, T>;

 public:
  Result(Value value = {}) : state_(std::in_place_index<0>, std::move(value)) {}
  Result(Error error) : state_(std::in_place_index<1>, std::move(error)) {}

  explicit operator bool() const noexcept { return state_.index() == 0; }

  /// Only if there is a value.
  Value& operator*() noexcept { return *std::get_if<0>(&state_); }
  const Value& operator*() const noexcept { return *std::get_if<0>(&state_); }
  Value* operator->() noexcept { return &**this; }
  const Value* operator->() const noexcept { return &**this; }
  /// Only if there is none.
  [[nodiscard]] const Error& error() const noexcept { return *std::get_if<1>(&state_); }

  /// The value, or else it throws Exception; in a program built without exceptions, it terminates.
  T value() const& { return static_cast<T>((expect_value(), **this)); }
  T value() && { return static_cast<T>((expect_value(), std::move(**this))); }

 private:
  void expect_value() const {
#ifdef __cpp_exceptions
    if (!*this) throw Exception(error());
#else
    if (!*this) std::terminate();
#endif
  }

  std::variant<Value, Error> state_;
};

namespace detail {

[[gnu::cold]] inline Error last_error(int code, std::uint32_t peer = WEFT_ANY_PEER) {
  return {Errc{code}, Peer{peer}, weft_last_error()};
}

inline Result<> check(int code, std::uint32_t peer = WEFT_ANY_PEER) {
  return code == 0 ? Result<>() : last_error(code, peer);
}

template <auto release>
struct Releaser {
  void operator()(auto* handle) const noexcept { release(handle); }
};

}  // namespace detail
}  // namespace weft::inline v1
