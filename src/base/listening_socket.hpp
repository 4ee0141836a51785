#pragma once

#include "base/error.hpp"
#include "base/fd.hpp"
#include "base/function_ref.hpp"

namespace weft {

/// A socket that takes calls, even when the process has no descriptor left. A caller is then sent away:
/// left in the queue, it would wait for ever, and whoever watches the socket would spin.
class ListeningSocket {
 public:
  ListeningSocket() = default;
  explicit ListeningSocket(Fd socket) noexcept;

  [[nodiscard]] int get() const noexcept { return socket_.get(); }
  explicit operator bool() const noexcept { return static_cast<bool>(socket_); }

  /// The next caller's non-blocking socket, or none if nobody waits. An error is a lack of descriptors or
  /// of memory. `make_room` may close a descriptor, for the caller to have.
  [[nodiscard]] Result<Fd> accept(FunctionRef<void()> make_room = [] {});

 private:
  bool send_caller_away() noexcept;

  Fd socket_;
  Fd spare_;
};

}  // namespace weft
