#pragma once

#include "base/clock.hpp"

// A host's kernel answers TCP's probes even while the process is stopped, so one that leaves them unanswered
// is gone, or the way to it is. TCP_USER_TIMEOUT cannot tell the two apart: it also ends a connection whose
// reader has merely let it fill up.
namespace weft::net {

/// Has the kernel probe the other host while the connection is idle, and end it with ETIMEDOUT after about
/// `patience` of silence, or two seconds if that is longer. An accepted socket inherits this from its
/// listener.
void keep_probing(int socket, Duration patience) noexcept;

/// While it has bytes on their way, the kernel would try for many minutes. So these need a look now and then.
[[nodiscard]] bool has_bytes_in_flight(int socket) noexcept;
[[nodiscard]] bool is_silent(int socket, Duration patience) noexcept;

}  // namespace weft::net
