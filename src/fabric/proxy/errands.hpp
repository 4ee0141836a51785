#pragma once

#include "fabric/port.hpp"
#include "fabric/proxy/records.hpp"
#include "fabric/side_door.hpp"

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

/// These three are behind side_door.hpp. An address of version 0 stands for all.
[[nodiscard]] Result<std::unique_ptr<SideDoor>> take_side_door(const std::string& path,
                                                               const net::Endpoint& address,
                                                               net::PortRange ports);
[[nodiscard]] std::unique_ptr<Knock> ask_for_card(const std::string& path, Poller& poller,
                                                  const net::Endpoint& door, const Key& key, Duration limit,
                                                  OnCard on_card);
[[nodiscard]] Result<net::Interfaces> host_interfaces(const std::string& path);

/// Like Port::open() on the network, and fabric::call_port().
[[nodiscard]] Result<std::unique_ptr<Port>> open_port(const std::string& path);
[[nodiscard]] Result<Fd> call_port(const std::string& path, std::string_view name, Patience patience);

/// Oldest first. Only root and the proxy's own user are told of other users' clients.
[[nodiscard]] Result<std::vector<ClientStatus>> status(const std::string& path);

}  // namespace weft::fabric::proxy
