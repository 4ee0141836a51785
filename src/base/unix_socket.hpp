#pragma once

#include <sys/types.h>

#include <string_view>

#include "base/bytes.hpp"
#include "base/error.hpp"
#include "base/fd.hpp"

// Non-blocking stream sockets with abstract names: they leave no file, and reach one network namespace.
namespace weft {

[[nodiscard]] Result<Fd> listen_unix(std::string_view name);

/// Fails with `try_again` while the listener's queue is full, and `unreachable` if nobody listens.
[[nodiscard]] Result<Fd> connect_unix(std::string_view name);

/// The other end's process id (0 from another PID namespace), or `denied` if it is another user's.
[[nodiscard]] Result<pid_t> same_user_peer(int socket);

/// Like send(2) and recv(2), with a descriptor riding on the first byte. `passenger` may be negative.
ssize_t send_with_fd(int socket, Bytes bytes, int passenger) noexcept;
ssize_t receive_with_fd(int socket, MutableBytes bytes, Fd& passenger) noexcept;

}  // namespace weft
