#pragma once

#include "base/net/interfaces.hpp"
#include "fabric/door.hpp"
#include "fabric/port.hpp"
#include "fabric/proxy/records.hpp"

// What a process with no network asks of the proxy whose socket is at `path`. The proxy does each of these
// itself and never lends a socket of the host's, with which a sandbox could go anywhere.
namespace weft::fabric::proxy {

/// The proxy link.
[[nodiscard]] LinkMaker link_through(const std::string& path, const Wishes& wishes);

/// Like fabric::open_door(). `links` must have the proxy link, and `wishes` take the place of its own.
[[nodiscard]] Result<Url> open_door(const std::string& path, Wishes wishes, const Url& url,
                                    std::vector<LinkMaker>& links, std::function<Bytes()> address);

/// Like Knock::start(). The proxy looks up the name.
[[nodiscard]] std::unique_ptr<Knock> knock(const std::string& path, Poller& poller, const Url& url,
                                           const UserKey& key, Duration limit, Knock::OnAnswer on_answer);

/// A SideDoor on every address of the proxy's host.
struct LentDoor {
  Fd line;  ///< The door is open until this is closed.
  std::uint16_t port;
};
/// It fails like net::listen_everywhere().
[[nodiscard]] Result<LentDoor> open_side_door(const std::string& path, net::PortRange ports, const Key& key,
                                              Bytes card);

[[nodiscard]] Result<net::Interfaces> host_interfaces(const std::string& path);

/// Like Port::open() on the network, and fabric::call_port().
[[nodiscard]] Result<std::unique_ptr<Port>> open_port(const std::string& path);
[[nodiscard]] Result<Fd> call_port(const std::string& path, std::string_view name, Patience patience);

/// Oldest first. Only root and the proxy's own user are told of other users' clients.
[[nodiscard]] Result<std::vector<ClientStatus>> status(const std::string& path);

}  // namespace weft::fabric::proxy
