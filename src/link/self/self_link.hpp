#pragma once

#include "link/link.hpp"

namespace weft::link {

/// Joins an engine to itself, so that no protocol needs a special case for that.
[[nodiscard]] std::unique_ptr<Link> make_self_link(const Context& context);

}  // namespace weft::link
