#pragma once

#include "base/clock.hpp"
#include "base/error.hpp"
#include "base/fd.hpp"
#include "base/wire.hpp"

namespace weft {

/// What a caller wants of `weft proxy`. New ones go at the end, as do new fields in their messages.
enum class ProxyErrand : std::uint8_t {
  link,
  launcher,
  knock,
  side_door,
  interfaces,
  open_port,
  call_port,
  status,
  inquiry,
};

/// One errand's connection to a proxy's socket, at either end. It carries whole messages, and the proxy
/// answers each with a result. All that the errand holds at the proxy goes when the call does.
class ProxyCall {
 public:
  /// How long a proxy may take over what it can do at once.
  static constexpr Duration patience = std::chrono::seconds(15);

  /// Does not wait for the proxy. The code is `unreachable` if none is there, and `denied` if we may not use
  /// it, or if anybody could have put it there.
  [[nodiscard]] static Result<ProxyCall> start(const std::string& path, ProxyErrand errand,
                                               Bytes request = {});
  /// The proxy's own socket, bound but not listening yet. The code is `try_again` if the path is taken.
  [[nodiscard]] static Result<Fd> bind(const std::string& path);

  explicit ProxyCall(Fd socket, std::string other_end = "the caller") noexcept
      : socket_(std::move(socket)), other_end_(std::move(other_end)) {}

  [[nodiscard]] int fd() const noexcept { return socket_.get(); }
  [[nodiscard]] Fd release() noexcept { return std::move(socket_); }

  /// `message` must not be empty.
  [[nodiscard]] Result<> say(Bytes message, int passenger = -1) const;
  [[nodiscard]] Result<Blob> hear(Duration limit = patience, Fd* passenger = nullptr) const;

  /// If it is lost the caller has gone, which the next hear() tells.
  void answer(const Result<Blob>& result, int passenger = -1) const;
  [[nodiscard]] Result<Blob> hear_answer(Duration limit = patience, Fd* passenger = nullptr) const;
  /// For an answer that is nothing but a descriptor.
  [[nodiscard]] Result<Fd> hear_descriptor() const;

 private:
  [[nodiscard]] Result<> await(short event, Duration limit) const;

  Fd socket_;
  std::string other_end_;
};

[[nodiscard]] Blob encode_error(const Error& error);
/// The code is never `ok`.
[[nodiscard]] Error decode_error(WireReader& in);

}  // namespace weft
