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

/// Who is at the other end, by the kernel's word.
struct Credentials {
  pid_t pid;  ///< Zero from another PID namespace.
  uid_t user;
  gid_t group;
};
[[nodiscard]] Result<Credentials> credentials_of_peer(int socket);

/// The other end's process id (0 from another PID namespace), or `denied` if it is another user's.
[[nodiscard]] Result<pid_t> same_user_peer(int socket);

/// The same for whoever wrote the next byte, who is not the one that connected if the socket was handed on.
/// The listener must have had note_senders(). The code is `try_again` until a byte has come.
[[nodiscard]] Result<pid_t> same_user_sender(int socket);
[[nodiscard]] Result<> note_senders(int listener);

/// Like send(2) and recv(2), with a descriptor riding on the first byte. `passenger` may be negative.
ssize_t send_with_fd(int socket, Bytes bytes, int passenger) noexcept;
ssize_t receive_with_fd(int socket, MutableBytes bytes, Fd& passenger) noexcept;

}  // namespace weft
