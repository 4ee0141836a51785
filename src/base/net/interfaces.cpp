#include "base/net/interfaces.hpp"

#include <ifaddrs.h>
#include <net/if.h>

#include <algorithm>
#include <memory>

namespace weft::net {
namespace {

// A host with a network for each container has hundreds, and every rank of a job stores every other's.
constexpr std::size_t most_endpoints = 24;

bool is_loopback(const Endpoint& endpoint) noexcept {
  return endpoint.version == 4
             ? endpoint.ip[0] == 127
             : endpoint.ip == decltype(endpoint.ip){0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1};
}

bool is_link_local(const Endpoint& endpoint) noexcept {
  return endpoint.version == 6 && endpoint.ip[0] == 0xFE && (endpoint.ip[1] & 0xC0) == 0x80;
}

bool is_ours(const Endpoint& endpoint, const Interfaces& ours) noexcept {
  return is_loopback(endpoint) || std::ranges::any_of(ours, [&](const Interface& interface) {
           return interface.address.version == endpoint.version && interface.address.ip == endpoint.ip;
         });
}

bool is_next_door(const Endpoint& endpoint, const Interface& interface) noexcept {
  for (std::size_t byte = 0; byte < endpoint.ip.size(); ++byte) {
    if (((endpoint.ip[byte] ^ interface.address.ip[byte]) & interface.mask.ip[byte]) != 0) return false;
  }
  return endpoint.version == interface.address.version;
}

}  // namespace

Interfaces own_interfaces() {
  ifaddrs* first = nullptr;
  if (::getifaddrs(&first) != 0) return {};
  const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> owned(first, ::freeifaddrs);
  Interfaces interfaces;
  for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) {
    const std::optional<Endpoint> address = endpoint_of(entry->ifa_addr);
    if (!address || (entry->ifa_flags & IFF_UP) == 0 || is_link_local(*address)) continue;
    interfaces.push_back({*address, endpoint_of(entry->ifa_netmask).value_or(Endpoint{})});
  }
  return interfaces;
}

std::vector<Endpoint> own_endpoints(std::uint16_t port, const Interfaces& ours) {
  std::vector<Endpoint> endpoints;
  for (const Interface& interface : ours) endpoints.push_back(interface.address);
  // A sandbox may forbid asking, and still allow this.
  if (endpoints.empty()) endpoints.push_back({.ip = {127, 0, 0, 1}, .version = 4});
  endpoints.resize(std::min(endpoints.size(), most_endpoints));
  for (Endpoint& endpoint : endpoints) endpoint.port = port;
  return endpoints;
}

std::vector<Endpoint> best_first(std::vector<Endpoint> theirs, const Interfaces& ours) {
  const bool is_same_host =
      std::ranges::all_of(theirs, [&](const Endpoint& one) { return is_ours(one, ours); });
  std::ranges::stable_sort(theirs, {}, [&](const Endpoint& endpoint) {
    if (is_same_host) return is_loopback(endpoint) ? 0 : 1;
    if (is_ours(endpoint, ours)) return 2;
    return std::ranges::any_of(ours, [&](const Interface& one) { return is_next_door(endpoint, one); }) ? 0
                                                                                                        : 1;
  });
  return theirs;
}

}  // namespace weft::net
