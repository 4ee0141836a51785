#pragma once

#include "link/link.hpp"

namespace weft::link {

/// Shared memory between one user's processes in one network namespace.
/// Links with different values of `pretend_host` do not reach each other.
[[nodiscard]] Result<std::unique_ptr<Link>> make_shm_link(const Context& context,
                                                          std::string_view pretend_host = {});

}  // namespace weft::link
