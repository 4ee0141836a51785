#pragma once

#include <sys/resource.h>
#include <sys/types.h>

#include <string>

#include "base/fd.hpp"

namespace weft {

/// Readable once the process has ended, even before it is reaped. Empty, with errno set, if there is none.
[[nodiscard]] Fd watch_process(pid_t pid) noexcept;

[[nodiscard]] std::string own_host_name();

/// For a daemon, whose clients' sockets and memory all count against its own limits.
void raise_to_hard_limit(decltype(RLIMIT_NOFILE) resource) noexcept;

}  // namespace weft
