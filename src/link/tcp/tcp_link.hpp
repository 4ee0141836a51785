#pragma once

#include <string>
#include <vector>

#include "link/link.hpp"

namespace weft::link {

/// Listens on those of the numeric addresses that this host has, and fails if it has none.
/// A dialler tries them in this order.
[[nodiscard]] Result<std::unique_ptr<Link>> make_tcp_link(const Context& context,
                                                          const std::vector<std::string>& addresses = {
                                                              "127.0.0.1", "::1"});

}  // namespace weft::link
