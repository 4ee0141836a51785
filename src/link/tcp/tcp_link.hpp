#pragma once

#include <functional>

#include "base/net/socket.hpp"
#include "link/link.hpp"

namespace weft::link {

struct TcpOptions {
  net::PortRange ports;
  Duration host_timeout = std::chrono::seconds(15);
  /// Somebody else tells the engine of the deaths in its job, so the link need not be quick to judge.
  bool has_launcher = false;
};

/// Listens on every address of this host.
[[nodiscard]] Result<std::unique_ptr<Link>> make_tcp_link(const Context& context,
                                                          const TcpOptions& options = {});

/// Where strangers find an engine.
struct TcpDoor {
  Fd listener;
  net::Endpoint endpoint;
  std::function<Blob()> card;
  bool carries_traffic;  ///< Otherwise it only answers inquiries.
};

/// Listens at the door alone, so that one port serves for everything.
[[nodiscard]] Result<std::unique_ptr<Link>> make_tcp_link_at(const Context& context, TcpDoor door,
                                                             const TcpOptions& options = {});

}  // namespace weft::link
