#pragma once

#include <vector>

#include "base/net/socket.hpp"

// A host cannot know by which of its addresses others reach it. So it names them all, and a caller tries
// them.
namespace weft::net {

struct Interface {
  Endpoint address;
  Endpoint mask;
};
using Interfaces = std::vector<Interface>;

/// The addresses of this host's interfaces that are up. Link-local IPv6 ones mean nothing elsewhere, and are
/// left out.
[[nodiscard]] Interfaces own_interfaces();

/// What to tell others of a socket from listen_everywhere().
[[nodiscard]] std::vector<Endpoint> own_endpoints(std::uint16_t port,
                                                  const Interfaces& ours = own_interfaces());

/// Orders another process's own_endpoints() by how likely each leads to it from here. An address that this
/// host has too, like loopback or docker0, comes first if the two have all in common, and otherwise last.
[[nodiscard]] std::vector<Endpoint> best_first(std::vector<Endpoint> theirs,
                                               const Interfaces& ours = own_interfaces());

}  // namespace weft::net
