#pragma once

#include <functional>
#include <vector>

#include "base/settings.hpp"
#include "link/link.hpp"

namespace weft::link::verbs {
struct Options;
}

namespace weft::fabric {

using Links = std::vector<std::unique_ptr<link::Link>>;

struct LinkMaker {
  std::string name;
  std::function<Result<std::unique_ptr<link::Link>>(const link::Context&)> make;
};

/// The links that the settings allow, fastest first. A maker's code is `unreachable` if its link merely has
/// no hardware on this host, which is no cause for a warning.
[[nodiscard]] std::vector<LinkMaker> allowed_links(const Settings& settings, bool has_launcher = true);

/// Those of them that use this process's own network: verbs, with these options, and tcp.
[[nodiscard]] std::vector<LinkMaker> network_links(const Settings& settings, bool has_launcher,
                                                   const link::verbs::Options& verbs_options);

/// WEFT_PROXY, if the settings allow the proxy link.
[[nodiscard]] std::string proxy_for(const Settings& settings);
/// The path of the socket of the proxy that these links go through. Empty if there is none.
[[nodiscard]] std::string proxy_of(const Links& links);

/// For people: what the link has found on this host and chosen. Empty if it had no choice.
[[nodiscard]] std::string details_of(const link::Link& link);

}  // namespace weft::fabric
