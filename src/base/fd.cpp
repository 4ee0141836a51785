#include "base/fd.hpp"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <cerrno>

namespace weft {

void Fd::reset(int number) noexcept {
  if (number_ >= 0) {
    const int saved = errno;  // Error paths close descriptors before they report errno.
    ::close(number_);
    errno = saved;
  }
  number_ = number;
  if (number < 0 || number > STDERR_FILENO) return;
  Fd low;
  low.number_ = std::exchange(number_, ::fcntl(number, F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
}

bool is_readable(int fd) noexcept {
  pollfd request{.fd = fd, .events = POLLIN};
  return ::poll(&request, 1, 0) > 0;
}

bool would_block() noexcept { return errno == EAGAIN || errno == EINTR; }

}  // namespace weft
