#include "ofi/addressing/name.hpp"

#include <netdb.h>

#include "base/net/interfaces.hpp"

namespace weft::ofi {
namespace {

Name loopback(int version) { return net::parse_ip(version == 4 ? "127.0.0.1" : "::1").value(); }

bool is_loopback(const Name& name) {
  return name.version == 4 ? name.ip[0] == 127 : name.ip == loopback(6).ip;
}

std::optional<Name> outward_address(int version) {
  for (const net::Interface& interface : net::own_interfaces()) {
    if (interface.address.version == version && !is_loopback(interface.address)) return interface.address;
  }
  return std::nullopt;
}

}  // namespace

bool is_on_this_host(const Name& name) {
  const auto has_it = [&](const net::Interface& interface) {
    return interface.address.version == name.version && interface.address.ip == name.ip;
  };
  return is_wildcard(name) || is_loopback(name) || std::ranges::any_of(net::own_interfaces(), has_it);
}

std::uint16_t usual_version() { return outward_address(4) || !outward_address(6) ? 4 : 6; }

std::optional<Name> name_at(const void* address, std::size_t size) noexcept {
  if (address == nullptr || size < sizeof(sockaddr_in)) return std::nullopt;
  sockaddr_in6 aligned{};
  std::memcpy(&aligned, address, sizeof(sockaddr_in));
  if (aligned.sin6_family == AF_INET6) {
    if (size < sizeof aligned) return std::nullopt;
    std::memcpy(&aligned, address, sizeof aligned);
  }
  return net::endpoint_of(reinterpret_cast<const sockaddr*>(&aligned));
}

Blob socket_address(const Name& name, std::uint32_t format) {
  if (name.version == 4 && format != FI_SOCKADDR_IN6) {
    sockaddr_in address{.sin_family = AF_INET, .sin_port = htons(name.port)};
    std::memcpy(&address.sin_addr, name.ip.data(), sizeof address.sin_addr);
    return WireWriter().put(address).take();
  }
  sockaddr_in6 address{.sin6_family = AF_INET6, .sin6_port = htons(name.port)};
  std::uint8_t* ip = address.sin6_addr.s6_addr;
  if (name.version == 4) {
    ip[10] = ip[11] = 0xFF;
    std::copy_n(name.ip.begin(), 4, ip + 12);
  } else {
    std::ranges::copy(name.ip, ip);
  }
  return WireWriter().put(address).take();
}

std::optional<Name> look_up(const char* node, const char* service, int version, bool is_numeric) {
  if (node == nullptr && version == 0) version = usual_version();
  const addrinfo hints{.ai_flags = AI_PASSIVE | (is_numeric ? AI_NUMERICHOST : 0),
                       .ai_family = version == 4   ? AF_INET
                                    : version == 6 ? AF_INET6
                                                   : AF_UNSPEC,
                       .ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  if (::getaddrinfo(node, service != nullptr ? service : "0", &hints, &first) != 0) return std::nullopt;
  // A server that was given no address listens in IPv4 if it can.
  const addrinfo* chosen = first;
  while (chosen != nullptr && chosen->ai_family != AF_INET) chosen = chosen->ai_next;
  const std::optional<Name> name = net::endpoint_of((chosen != nullptr ? chosen : first)->ai_addr);
  ::freeaddrinfo(first);
  return name;
}

int Binding::take(Name wanted) {
  if (socket && wanted == name) return 0;
  if (!is_on_this_host(wanted)) return -FI_EADDRNOTAVAIL;
  if (wanted.port == name.port) socket.reset();
  Result<Fd> listener = net::listen_on(wanted, true);
  if (!listener)
    return refuse(listener.error(), listener.error().code == Errc::try_again ? FI_EADDRINUSE : 0);
  socket = std::move(*listener);
  name = wanted;
  if (is_wildcard(name)) name.ip = outward_address(name.version).value_or(loopback(name.version)).ip;
  return 0;
}

int Binding::take(const fi_info& info) {
  if (info.src_addr == nullptr) {
    const int version = version_of(info.addr_format);
    return take({.version = version != 0 ? static_cast<std::uint16_t>(version) : usual_version()});
  }
  const std::optional<Name> source = name_at(info.src_addr, info.src_addrlen);
  return source ? take(*source) : -FI_EINVAL;
}

}  // namespace weft::ofi
