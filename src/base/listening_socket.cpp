#include "base/listening_socket.hpp"

#include <sys/eventfd.h>
#include <sys/socket.h>

#include <cerrno>
#include <thread>

namespace weft {
namespace {

// A caller that stays in the queue keeps the socket ready, and whoever watches it would spin.
constexpr std::chrono::milliseconds pause_in_shortage{1};

Fd any_descriptor() noexcept { return Fd(::eventfd(0, EFD_CLOEXEC)); }

Fd next_caller(const Fd& socket) noexcept {
  return Fd(::accept4(socket.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
}

bool lacks_descriptors() noexcept { return errno == EMFILE || errno == ENFILE; }

}  // namespace

ListeningSocket::ListeningSocket(Fd socket) noexcept : socket_(std::move(socket)), spare_(any_descriptor()) {}

Result<Fd> ListeningSocket::accept(FunctionRef<void()> make_room) {
  Fd caller = next_caller(socket_);
  // The kernel misses the descriptor before it looks for a caller.
  if (!caller && lacks_descriptors()) {
    if (!is_readable(socket_.get())) return caller;
    make_room();
    caller = next_caller(socket_);
  }
  if (caller && !spare_) spare_ = any_descriptor();
  if (caller || (!lacks_descriptors() && errno != ENOMEM && errno != ENOBUFS)) return caller;

  const bool needs_spare = lacks_descriptors();
  Failure shortage = fail_errno("accept");
  if (!needs_spare || !send_caller_away()) std::this_thread::sleep_for(pause_in_shortage);
  return shortage;
}

bool ListeningSocket::send_caller_away() noexcept {
  spare_.reset();
  const bool has_gone = static_cast<bool>(next_caller(socket_));
  spare_ = any_descriptor();
  return has_gone;
}

}  // namespace weft
