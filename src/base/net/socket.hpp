#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/fd.hpp"
#include "base/net/port_range.hpp"

struct sockaddr;

// Non-blocking TCP sockets, for either version of IP.
namespace weft::net {

/// Goes on the wire as it is.
struct Endpoint {
  std::array<std::uint8_t, 16> ip;
  std::uint16_t version;  ///< 4 or 6.
  std::uint16_t port;

  friend bool operator==(const Endpoint&, const Endpoint&) = default;
};

/// From a numeric address. The port is zero.
[[nodiscard]] Result<Endpoint> parse_ip(const std::string& text);
/// From a name or a number, best first. It may wait for a name server.
[[nodiscard]] Result<std::vector<Endpoint>> resolve(const std::string& host, std::uint16_t port);
/// Nothing for null, or for another family than IP's.
[[nodiscard]] std::optional<Endpoint> endpoint_of(const sockaddr* address) noexcept;
[[nodiscard]] std::string describe(const Endpoint& endpoint);

/// Lets the kernel choose a port if `endpoint` has none, and writes it there. The code is `try_again`
/// if the port is taken.
[[nodiscard]] Result<Fd> listen_on(Endpoint& endpoint, bool is_reusable = false);

struct Listener {
  Fd socket;
  std::uint16_t port;
};
/// On every address of this host, in both versions of IP, at a free port of the range.
[[nodiscard]] Result<Listener> listen_everywhere(PortRange ports);

/// The code is `try_again` if no route leads there just now.
[[nodiscard]] Result<Fd> start_connecting(const Endpoint& endpoint);
/// The other end of a socket. Nothing while it is still connecting, or once it has been reset.
[[nodiscard]] std::optional<Endpoint> far_end_of(int socket) noexcept;
/// Spares a connection that stays on this host the system's congestion control, whose pacing only slows it.
void hasten_if_local(int socket) noexcept;

}  // namespace weft::net
