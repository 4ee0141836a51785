#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/fd.hpp"

// Non-blocking TCP sockets, for either version of IP.
namespace weft::link::tcp {

/// Goes on the wire as it is.
struct Endpoint {
  std::array<std::uint8_t, 16> ip;
  std::uint16_t version;  ///< 4 or 6.
  std::uint16_t port;
};

/// From a numeric address. The port is zero.
[[nodiscard]] Result<Endpoint> parse_ip(const std::string& text);
/// From a name or a number, best first. It may wait for a name server.
[[nodiscard]] Result<std::vector<Endpoint>> resolve(const std::string& host, std::uint16_t port);
[[nodiscard]] std::string describe(const Endpoint& endpoint);

/// Lets the kernel choose a port if `endpoint` has none, and writes it there.
[[nodiscard]] Result<Fd> listen_on(Endpoint& endpoint, bool is_reusable = false);
[[nodiscard]] Result<Fd> start_connecting(const Endpoint& endpoint);

}  // namespace weft::link::tcp
