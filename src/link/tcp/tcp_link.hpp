#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/net/socket.hpp"
#include "link/link.hpp"

namespace weft::link {

/// Listens on those of the numeric addresses that this host has, and fails if it has none.
/// A dialler tries them in this order.
[[nodiscard]] Result<std::unique_ptr<Link>> make_tcp_link(const Context& context,
                                                          const std::vector<std::string>& addresses = {
                                                              "127.0.0.1", "::1"});

/// For an engine with no launcher: it also ends a connection whose other host has fallen silent.
[[nodiscard]] Result<std::unique_ptr<Link>> make_tcp_link_to_strangers(const Context& context);

/// Where strangers find an engine.
struct TcpDoor {
  Fd listener;
  net::Endpoint endpoint;
  std::function<Blob()> card;
  bool carries_traffic;  ///< Otherwise it only answers inquiries.
};

/// Listens at the door alone, so that one port serves for everything. It too heeds silence.
[[nodiscard]] Result<std::unique_ptr<Link>> make_tcp_link_at(const Context& context, TcpDoor door);

}  // namespace weft::link
