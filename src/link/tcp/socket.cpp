#include "link/tcp/socket.hpp"

#include <arpa/inet.h>
#include <fmt/core.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <cerrno>
#include <cstring>
#include <memory>

namespace weft::link::tcp {
namespace {

int family_of(const Endpoint& endpoint) noexcept { return endpoint.version == 4 ? AF_INET : AF_INET6; }

union SocketAddress {
  explicit SocketAddress(const Endpoint& endpoint) noexcept {
    if (endpoint.version == 4) {
      v4 = {.sin_family = AF_INET, .sin_port = htons(endpoint.port)};
      std::memcpy(&v4.sin_addr, endpoint.ip.data(), sizeof v4.sin_addr);
    } else {
      v6 = {.sin6_family = AF_INET6, .sin6_port = htons(endpoint.port)};
      std::memcpy(&v6.sin6_addr, endpoint.ip.data(), sizeof v6.sin6_addr);
    }
  }

  sockaddr any;
  sockaddr_in v4;
  sockaddr_in6 v6;
};

// An accepted socket inherits the option from its listener.
Fd open_socket(const Endpoint& endpoint) noexcept {
  Fd socket(::socket(family_of(endpoint), SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  const int yes = 1;
  if (socket) ::setsockopt(socket.get(), IPPROTO_TCP, TCP_NODELAY, &yes, sizeof yes);
  return socket;
}

}  // namespace

Result<Endpoint> parse_ip(const std::string& text) {
  for (const std::uint16_t version : {4, 6}) {
    Endpoint endpoint{.version = version};
    if (::inet_pton(family_of(endpoint), text.c_str(), endpoint.ip.data()) == 1) return endpoint;
  }
  return fail(Errc::invalid, fmt::format("'{}' is not an IPv4 or IPv6 address", text));
}

Result<std::vector<Endpoint>> resolve(const std::string& host, std::uint16_t port) {
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  if (const int problem = ::getaddrinfo(host.c_str(), nullptr, &hints, &first); problem != 0)
    return fail(Errc::unreachable, fmt::format("looking up '{}': {}", host, ::gai_strerror(problem)));
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owned(first, ::freeaddrinfo);
  std::vector<Endpoint> endpoints;
  for (const addrinfo* found = first; found != nullptr; found = found->ai_next) {
    Endpoint& endpoint = endpoints.emplace_back(Endpoint{.version = 6, .port = port});
    const auto* address = reinterpret_cast<const std::byte*>(found->ai_addr);
    if (found->ai_family == AF_INET) {
      endpoint.version = 4;
      std::memcpy(endpoint.ip.data(), address + offsetof(sockaddr_in, sin_addr), sizeof(in_addr));
    } else {
      std::memcpy(endpoint.ip.data(), address + offsetof(sockaddr_in6, sin6_addr), sizeof(in6_addr));
    }
  }
  return endpoints;
}

std::string describe(const Endpoint& endpoint) {
  std::array<char, INET6_ADDRSTRLEN> text{};
  ::inet_ntop(family_of(endpoint), endpoint.ip.data(), text.data(), text.size());
  return endpoint.version == 4 ? fmt::format("{}:{}", text.data(), endpoint.port)
                               : fmt::format("[{}]:{}", text.data(), endpoint.port);
}

Result<Fd> listen_on(Endpoint& endpoint, bool is_reusable) {
  const std::string attempt = "listening on " + describe(endpoint);
  SocketAddress address(endpoint);
  socklen_t size = sizeof address;
  Fd socket = open_socket(endpoint);
  // A server that restarts must not have to wait until its old connections have timed out.
  const int yes = 1;
  if (socket && is_reusable) ::setsockopt(socket.get(), SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
  if (!socket || ::bind(socket.get(), &address.any, size) != 0 || ::listen(socket.get(), SOMAXCONN) != 0 ||
      ::getsockname(socket.get(), &address.any, &size) != 0) {
    return fail_errno(attempt);
  }
  endpoint.port = ntohs(endpoint.version == 4 ? address.v4.sin_port : address.v6.sin6_port);
  return socket;
}

Result<Fd> start_connecting(const Endpoint& endpoint) {
  const SocketAddress address(endpoint);
  Fd socket = open_socket(endpoint);
  if (!socket) return fail_errno("opening a socket");
  if (::connect(socket.get(), &address.any, sizeof address) != 0 && errno != EINPROGRESS) {
    return fail_errno("connecting");
  }
  return socket;
}

}  // namespace weft::link::tcp
