#pragma once

#include <functional>

#include "base/shared_memory.hpp"
#include "link/link.hpp"

namespace weft::link {
namespace proxy {

/// What a proxy has given a client. At the other end of the socket is an Agent.
struct Grant {
  Fd socket;
  Mapping memory;
  Capabilities capabilities;
  /// The names and addresses of the host's links, each with its size before it. A peer dials those, and
  /// cannot tell that they are a proxy's. What the proxy link dials has the same form.
  Blob address;
  std::string path;     ///< Of the proxy's socket.
  std::string details;  ///< For people.
  /// If set, the proxy waits for this message on the socket. It is sent when the link is first turned.
  std::function<Blob()> last_word;
};

/// The address for the link of that name, among such names and addresses. Empty if there is none.
[[nodiscard]] Bytes address_for(std::string_view link_name, Bytes addresses);

/// `link` must come from make_proxy_link().
[[nodiscard]] const Grant& grant_of(const Link& link) noexcept;

}  // namespace proxy

/// The host's links, for a process that has none of its own.
[[nodiscard]] Result<std::unique_ptr<Link>> make_proxy_link(const Context& context, proxy::Grant grant);

}  // namespace weft::link
