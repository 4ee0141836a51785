#include "base/unix_socket.hpp"

#include <fmt/core.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>

namespace weft {
namespace {

struct AbstractName {
  explicit AbstractName(std::string_view name) noexcept
      : size(offsetof(sockaddr_un, sun_path) + 1 +
             name.copy(address.sun_path + 1, sizeof address.sun_path - 1)) {}
  [[nodiscard]] const sockaddr* get() const noexcept { return reinterpret_cast<const sockaddr*>(&address); }

  sockaddr_un address{.sun_family = AF_UNIX};
  socklen_t size;
};

Fd open_socket() noexcept { return Fd(::socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)); }

struct alignas(cmsghdr) RoomForOneFd {
  char bytes[CMSG_SPACE(sizeof(int))];
};

Result<pid_t> if_same_user(pid_t pid, uid_t user) {
  if (user != ::geteuid()) return fail(Errc::denied, fmt::format("the peer belongs to user {}", user));
  return pid;
}

}  // namespace

Result<Fd> listen_unix(std::string_view name) {
  const AbstractName address(name);
  Fd socket = open_socket();
  if (!socket || ::bind(socket.get(), address.get(), address.size) != 0 ||
      ::listen(socket.get(), SOMAXCONN) != 0) {
    return fail_errno("listening on a Unix socket");
  }
  return socket;
}

Result<Fd> connect_unix(std::string_view name) {
  const AbstractName address(name);
  Fd socket = open_socket();
  if (!socket) return fail_errno("opening a Unix socket");
  if (::connect(socket.get(), address.get(), address.size) == 0) return socket;
  if (would_block()) return fail(Errc::try_again, fmt::format("@{} has too many callers", name));
  if (errno == ECONNREFUSED) return fail(Errc::unreachable, fmt::format("nobody listens on @{}", name));
  return fail_errno("connecting a Unix socket");
}

Result<Credentials> credentials_of_peer(int socket) {
  ucred peer{};
  socklen_t size = sizeof peer;
  if (::getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0) return fail_errno("SO_PEERCRED");
  return Credentials{peer.pid, peer.uid, peer.gid};
}

Result<pid_t> same_user_peer(int socket) {
  return credentials_of_peer(socket).and_then(
      [](const Credentials& peer) { return if_same_user(peer.pid, peer.user); });
}

Result<> note_senders(int listener) {
  const int yes = 1;
  return ::setsockopt(listener, SOL_SOCKET, SO_PASSCRED, &yes, sizeof yes) == 0 ? Result<>()
                                                                                : fail_errno("SO_PASSCRED");
}

Result<pid_t> same_user_sender(int socket) {
  char first = 0;
  iovec piece{&first, 1};
  alignas(cmsghdr) char room[CMSG_SPACE(sizeof(ucred))]{};
  msghdr message{.msg_iov = &piece, .msg_iovlen = 1, .msg_control = room, .msg_controllen = sizeof room};
  const ssize_t count = ::recvmsg(socket, &message, MSG_PEEK);
  if (count < 0 && would_block()) return fail(Errc::try_again, "nothing has come yet");
  if (count < 0 && errno != ECONNRESET) return fail_errno("receiving");
  const cmsghdr* header = count > 0 ? CMSG_FIRSTHDR(&message) : nullptr;
  if (header == nullptr || header->cmsg_type != SCM_CREDENTIALS)
    return fail(Errc::peer_closed, "it has hung up");
  const auto sender = load<ucred>(reinterpret_cast<const std::byte*>(CMSG_DATA(header)));
  const int no = 0;
  ::setsockopt(socket, SOL_SOCKET, SO_PASSCRED, &no, sizeof no);
  return if_same_user(sender.pid, sender.uid);
}

ssize_t send_with_fd(int socket, Bytes bytes, int passenger) noexcept {
  iovec piece{const_cast<std::byte*>(bytes.data()), bytes.size()};
  msghdr message{.msg_iov = &piece, .msg_iovlen = 1};
  RoomForOneFd room{};
  if (passenger >= 0) {
    message.msg_control = room.bytes;
    message.msg_controllen = sizeof room.bytes;
    cmsghdr* header = CMSG_FIRSTHDR(&message);
    header->cmsg_len = CMSG_LEN(sizeof passenger);
    header->cmsg_level = SOL_SOCKET;
    header->cmsg_type = SCM_RIGHTS;
    std::memcpy(CMSG_DATA(header), &passenger, sizeof passenger);
  }
  return ::sendmsg(socket, &message, MSG_NOSIGNAL);
}

ssize_t receive_with_fd(int socket, MutableBytes bytes, Fd& passenger) noexcept {
  iovec piece{bytes.data(), bytes.size()};
  RoomForOneFd room{};
  // CMSG_SPACE's padding would let a second descriptor in, which nobody would close.
  msghdr message{
      .msg_iov = &piece, .msg_iovlen = 1, .msg_control = room.bytes, .msg_controllen = CMSG_LEN(sizeof(int))};
  const ssize_t count = ::recvmsg(socket, &message, MSG_CMSG_CLOEXEC);
  if (const cmsghdr* header = count > 0 ? CMSG_FIRSTHDR(&message) : nullptr;
      header != nullptr && header->cmsg_type == SCM_RIGHTS) {
    passenger.reset(load<int>(reinterpret_cast<const std::byte*>(CMSG_DATA(header))));
  }
  return count;
}

}  // namespace weft
