#include "ofi/addressing/name.hpp"

#include <netdb.h>
#include <unistd.h>

namespace weft::ofi {
namespace {

// Mistakes in the settings, and a proxy that does not answer, are reported when a domain opens.
std::string proxy() { return read_settings(environ).map(fabric::proxy_for).value_or(""); }
net::Interfaces interfaces() { return fabric::host_interfaces(proxy()).value_or(net::Interfaces()); }

Name loopback(int version) { return net::parse_ip(version == 4 ? "127.0.0.1" : "::1").value(); }

bool is_loopback(const Name& name) {
  return name.version == 4 ? name.ip[0] == 127 : name.ip == loopback(6).ip;
}

std::optional<Name> outward_address(const net::Interfaces& ours, int version) {
  for (const net::Interface& interface : ours) {
    if (interface.address.version == version && !is_loopback(interface.address)) return interface.address;
  }
  return std::nullopt;
}

bool is_among(const net::Interfaces& ours, const Name& name) {
  return is_wildcard(name) || is_loopback(name) ||
         std::ranges::any_of(ours, [&](const net::Interface& interface) {
           return interface.address.version == name.version && interface.address.ip == name.ip;
         });
}

}  // namespace

bool is_on_this_host(const Name& name) { return is_among(interfaces(), name); }

std::vector<Name> leading_there(std::vector<Name> names) {
  const auto is_ours = [ours = names.empty() ? net::Interfaces() : interfaces()](const Name& name) {
    return is_among(ours, name);
  };
  if (!std::ranges::all_of(names, is_ours)) std::erase_if(names, is_ours);
  return names;
}

std::uint16_t usual_version() {
  const net::Interfaces ours = interfaces();
  return outward_address(ours, 4) || !outward_address(ours, 6) ? 4 : 6;
}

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
  if (door && wanted == name) return 0;
  const net::Interfaces ours = interfaces();
  if (!is_among(ours, wanted)) return -FI_EADDRNOTAVAIL;
  if (wanted.port == name.port) door.reset();
  Result<std::unique_ptr<fabric::SideDoor>> taken = fabric::SideDoor::take(proxy(), wanted);
  if (!taken) return refuse(taken.error(), taken.error().code == Errc::try_again ? FI_EADDRINUSE : 0);
  door = std::move(*taken);
  name = {wanted.ip, wanted.version, door->port};
  all_names.clear();
  if (!is_wildcard(name)) return 0;
  name.ip = outward_address(ours, name.version).value_or(loopback(name.version)).ip;
  all_names = net::own_endpoints(name.port, ours);
  std::erase_if(all_names, [&](const Name& other) { return other.version > name.version; });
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
