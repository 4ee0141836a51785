#include "base/net/socket.hpp"

#include <arpa/inet.h>
#include <fmt/core.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <memory>

#include "base/bytes.hpp"

namespace weft::net {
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
    if (const std::optional<Endpoint> endpoint = endpoint_of(found->ai_addr))
      endpoints.push_back({endpoint->ip, endpoint->version, port});
  }
  return endpoints;
}

std::optional<Endpoint> endpoint_of(const sockaddr* address) noexcept {
  if (address == nullptr || (address->sa_family != AF_INET && address->sa_family != AF_INET6))
    return std::nullopt;
  const auto* bytes = reinterpret_cast<const std::byte*>(address);
  if (address->sa_family == AF_INET) {
    const auto v4 = load<sockaddr_in>(bytes);
    Endpoint endpoint{.version = 4, .port = ntohs(v4.sin_port)};
    std::memcpy(endpoint.ip.data(), &v4.sin_addr, sizeof v4.sin_addr);
    return endpoint;
  }
  const auto v6 = load<sockaddr_in6>(bytes);
  // That is how a socket for both versions names a caller by IPv4.
  const bool is_mapped = IN6_IS_ADDR_V4MAPPED(&v6.sin6_addr);
  Endpoint endpoint{.version = static_cast<std::uint16_t>(is_mapped ? 4 : 6), .port = ntohs(v6.sin6_port)};
  std::ranges::copy(std::span(v6.sin6_addr.s6_addr).last(is_mapped ? 4 : 16), endpoint.ip.begin());
  return endpoint;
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
  const int no = 0;
  if (socket && endpoint.version == 6) ::setsockopt(socket.get(), IPPROTO_IPV6, IPV6_V6ONLY, &no, sizeof no);
  if (!socket || ::bind(socket.get(), &address.any, size) != 0 || ::listen(socket.get(), SOMAXCONN) != 0 ||
      ::getsockname(socket.get(), &address.any, &size) != 0) {
    const bool is_taken = errno == EADDRINUSE;
    return fail(is_taken ? Errc::try_again : Errc::system, fail_errno(attempt).value().message);
  }
  endpoint.port = ntohs(endpoint.version == 4 ? address.v4.sin_port : address.v6.sin6_port);
  return socket;
}

Result<Listener> listen_everywhere(PortRange ports) {
  const unsigned count = ports.last - ports.first + 1;
  // Were all to start at the first, the ranks of a host would each try every port of those before them.
  const unsigned start = static_cast<unsigned>(::getpid());
  for (unsigned tried = 0; tried < count; ++tried) {
    Endpoint endpoint{.version = 6,
                      .port = static_cast<std::uint16_t>(ports.first + (start + tried) % count)};
    Result<Fd> socket = listen_on(endpoint, true);
    if (!socket && socket.error().code != Errc::try_again) {
      endpoint.version = 4;
      socket = listen_on(endpoint, true);
    }
    if (socket) return Listener{std::move(*socket), endpoint.port};
    if (socket.error().code != Errc::try_again || ports.first == 0) return Failure(socket.error());
  }
  return fail(Errc::invalid,
              fmt::format("every port of WEFT_PORTS={}-{} is taken. A host needs one for each of "
                          "its ranks, and one for the launcher",
                          ports.first, ports.last));
}

std::optional<Endpoint> far_end_of(int socket) noexcept {
  SocketAddress address(Endpoint{});
  socklen_t size = sizeof address;
  return ::getpeername(socket, &address.any, &size) == 0 ? endpoint_of(&address.any) : std::nullopt;
}

Result<Fd> start_connecting(const Endpoint& endpoint) {
  const SocketAddress address(endpoint);
  Fd socket = open_socket(endpoint);
  if (!socket && errno == EAFNOSUPPORT) return fail(Errc::unreachable, "this host has no IP of that version");
  if (!socket) return fail_errno("opening a socket");
  if (::connect(socket.get(), &address.any, sizeof address) != 0 && errno != EINPROGRESS) {
    if (errno == ENOMEM || errno == ENOBUFS) return fail_errno("connecting");
    return fail(Errc::try_again, fail_errno("connecting").value().message);
  }
  return socket;
}

void hasten_if_local(int socket) noexcept {
  sockaddr_in6 own{};
  socklen_t size = sizeof own;
  ::getsockname(socket, reinterpret_cast<sockaddr*>(&own), &size);
  const std::optional<Endpoint> near = endpoint_of(reinterpret_cast<const sockaddr*>(&own));
  const std::optional<Endpoint> far = far_end_of(socket);
  constexpr std::string_view simplest = "reno";  // Every kernel has it, and lets anybody choose it.
  if (near && far && near->ip == far->ip)
    ::setsockopt(socket, IPPROTO_TCP, TCP_CONGESTION, simplest.data(), simplest.size());
}

}  // namespace weft::net
