#include "base/proxy_call.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>

#include "base/alarm.hpp"
#include "base/unix_socket.hpp"

namespace weft {
namespace {

constexpr std::size_t longest_message = 32 * kib;

// `attach` is connect or bind, and `explain` reads its errno.
Result<Fd> open_socket(const std::string& path, decltype(&::connect) attach,
                       Failure (*explain)(const std::string&)) {
  sockaddr_un address{.sun_family = AF_UNIX};
  if (path.empty() || path.size() >= sizeof address.sun_path) {
    return fail(Errc::invalid, fmt::format("'{}' cannot name a socket, which takes a path of 1 to {} bytes",
                                           path, sizeof address.sun_path - 1));
  }
  path.copy(address.sun_path, path.size());
  Fd socket(::socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (!socket) return fail_errno("opening a Unix socket");
  if (attach(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0)
    return explain(path);
  return socket;
}

Failure explain_connect(const std::string& path) {
  if (errno == ENOENT || errno == ECONNREFUSED) {
    return fail(Errc::unreachable,
                fmt::format("no proxy listens at {0} (start one with `weft proxy --socket {0}`)", path));
  }
  if (errno != EACCES) return fail_errno("calling the proxy at " + path);
  return fail(Errc::denied,
              fmt::format("the permissions of {} keep us out (see `weft proxy --group`)", path));
}

Failure explain_bind(const std::string& path) {
  const Errc code = errno == EADDRINUSE ? Errc::try_again : Errc::system;
  return fail(code, fail_errno("making the socket " + path).value().message);
}

// A proxy is told our keys, so it must not be one that some other user has started in /tmp.
bool is_trusted(uid_t user, const std::string& path) {
  struct stat folder{};
  const std::string above = path.substr(0, path.rfind('/') + 1) + ".";
  return user == ::geteuid() || user == 0 || (::stat(above.c_str(), &folder) == 0 && folder.st_uid == user);
}

}  // namespace

Result<ProxyCall> ProxyCall::start(const std::string& path, ProxyErrand errand, Bytes request) {
  Result<Fd> socket = open_socket(path, ::connect, explain_connect);
  if (!socket) return Failure(socket.error());
  ProxyCall call(std::move(*socket), "the proxy at " + path);
  const Result<Credentials> proxy = credentials_of_peer(call.fd());
  if (!proxy) return Failure(proxy.error());
  if (!is_trusted(proxy->user, path)) {
    return fail(Errc::denied,
                fmt::format("the proxy at {} belongs to user {}, who is neither we, root nor the "
                            "owner of its folder",
                            path, proxy->user));
  }
  return call.say(WireWriter().put(errand).put_raw(request).bytes()).map([&] { return std::move(call); });
}

Result<Fd> ProxyCall::bind(const std::string& path) { return open_socket(path, ::bind, explain_bind); }

Result<> ProxyCall::await(short event, Duration limit) const {
  const Instant deadline = later(real_clock().now(), limit);
  for (pollfd request{.fd = fd(), .events = event};;) {
    const timespec timeout = to_timespec(deadline - real_clock().now());
    const int ready = ::ppoll(&request, 1, limit == forever ? nullptr : &timeout, nullptr);
    if (ready > 0) return {};
    if (ready == 0) return fail(Errc::unreachable, other_end_ + " does not answer");
    if (errno != EINTR) return fail_errno("waiting for " + other_end_);
  }
}

Result<> ProxyCall::say(Bytes message, int passenger) const {
  if (message.size() > longest_message)
    return fail(Errc::invalid, "the message is too long for " + other_end_);
  return await(POLLOUT, patience).and_then([&] {
    return send_with_fd(fd(), message, passenger) >= 0 ? Result<>() : fail_errno("talking to " + other_end_);
  });
}

Result<Blob> ProxyCall::hear(Duration limit, Fd* passenger) const {
  if (Result<> ready = await(POLLIN, limit); !ready) return Failure(ready.error());
  Blob message(longest_message);
  Fd unwanted;
  const ssize_t count = receive_with_fd(fd(), message, passenger != nullptr ? *passenger : unwanted);
  if (count <= 0) return fail(Errc::unreachable, other_end_ + " has hung up");
  message.resize(count);
  return message;
}

void ProxyCall::answer(const Result<Blob>& result, int passenger) const {
  std::ignore = result ? say(WireWriter().put(Errc::ok).put_raw(*result).bytes(), passenger)
                       : say(encode_error(result.error()));
}

Result<Blob> ProxyCall::hear_answer(Duration limit, Fd* passenger) const {
  return hear(limit, passenger).and_then([](const Blob& message) -> Result<Blob> {
    if (load<Errc>(message.data()) == Errc::ok) return Blob(message.begin() + sizeof(Errc), message.end());
    WireReader in(message);
    return Failure(decode_error(in));
  });
}

Result<Fd> ProxyCall::hear_descriptor() const {
  Fd passenger;
  return hear_answer(patience, &passenger).and_then([&](const Blob& /*nothing*/) -> Result<Fd> {
    if (passenger) return std::move(passenger);
    return fail(Errc::system, "no descriptor is left for the proxy's answer (raise `ulimit -n`)");
  });
}

Blob encode_error(const Error& error) { return WireWriter().put(error.code).put_text(error.message).take(); }

Error decode_error(WireReader& in) {
  const auto code = in.get<Errc>();
  return {code != Errc::ok ? code : Errc::bad_frame, in.get_text()};
}

}  // namespace weft
