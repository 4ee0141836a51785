#pragma once

#include <netinet/in.h>

#include <tuple>

#include "fabric/side_door.hpp"
#include "ofi/abi.hpp"

// An endpoint's name is an IP address and a port, at which it tells callers how to reach its engine.
// Behind a proxy, "this host" is the proxy's.
namespace weft::ofi {

using Name = net::Endpoint;

struct ByName {
  bool operator()(const Name& one, const Name& other) const noexcept {
    return std::tie(one.version, one.ip, one.port) < std::tie(other.version, other.ip, other.port);
  }
};

[[nodiscard]] inline bool is_wildcard(const Name& name) noexcept { return name.ip == decltype(name.ip){}; }
/// Whether a peer could have it.
[[nodiscard]] inline bool is_callable(const Name& name) noexcept {
  return !is_wildcard(name) && name.port != 0;
}
[[nodiscard]] bool is_on_this_host(const Name& name);
/// Of all the names of another endpoint, those that lead to it from here. Hosts may have addresses in common.
[[nodiscard]] std::vector<Name> leading_there(std::vector<Name> names);

/// The version of IP that a format stands for, or zero if it allows either.
[[nodiscard]] constexpr int version_of(std::uint32_t format) noexcept {
  return format == FI_SOCKADDR_IN ? 4 : format == FI_SOCKADDR_IN6 ? 6 : 0;
}
/// 4, unless this host is on a network of IPv6 alone.
[[nodiscard]] std::uint16_t usual_version();

/// Nothing unless it is a whole socket address of either version.
[[nodiscard]] std::optional<Name> name_at(const void* address,
                                          std::size_t size = sizeof(sockaddr_in6)) noexcept;
/// As a socket address. An IPv4 one is mapped if the format is IPv6's.
[[nodiscard]] Blob socket_address(const Name& name, std::uint32_t format);

/// A null node is the wildcard, and a null service is port 0. It may wait for a name server.
[[nodiscard]] std::optional<Name> look_up(const char* node, const char* service, int version,
                                          bool is_numeric = false);

/// A name that this process has taken. Callers wait at its door until that is opened.
struct Binding {
  /// Port 0 takes a free one, and for a wildcard the name has the host's first address. Returns 0 or -errno.
  [[nodiscard]] int take(Name wanted);
  /// The source that `info` has, or else a wildcard.
  [[nodiscard]] int take(const fi_info& info);

  Name name{};
  std::vector<Name> all_names;  ///< Of a wildcard.
  std::unique_ptr<fabric::SideDoor> door;
};

}  // namespace weft::ofi
