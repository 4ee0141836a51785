#pragma once

#include <functional>

#include "base/pinned.hpp"
#include "base/poller.hpp"

// With no launcher, nobody reports a host that has vanished. A host's kernel answers TCP's probes even while
// the process is stopped, so one that leaves them unanswered is gone. TCP_USER_TIMEOUT cannot tell the two
// apart: it also ends a connection whose reader has merely let it fill up.
namespace weft::link::tcp {

/// Has the kernel probe the other host while the connection is idle, and end it after 15 s of silence.
void keep_probing(int socket) noexcept;

/// While it has bytes on their way, the kernel would try for many minutes. So these need a look now and then.
[[nodiscard]] bool has_bytes_in_flight(int socket) noexcept;
[[nodiscard]] bool is_silent(int socket) noexcept;

/// Calls `look` every second, from start() until it returns false.
class Vigil final : Watcher, Pinned {
 public:
  Vigil(Poller& poller, std::function<bool()> look) : poller_(poller), look_(std::move(look)) {}
  ~Vigil() override;

  [[nodiscard]] Result<> open();
  void start() noexcept {
    if (!is_running_) set_running(true);
  }

 private:
  void on_ready(int fd) override;
  void set_running(bool is_running) noexcept;

  Poller& poller_;
  std::function<bool()> look_;
  Fd timer_;
  bool is_running_ = false;
};

}  // namespace weft::link::tcp
