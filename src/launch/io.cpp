#include "launch/io.hpp"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <array>
#include <cerrno>

namespace weft::launch {

Result<Pipe> Pipe::open() {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) return fail_errno("making a pipe");
  return Pipe{Fd(ends[0]), Fd(ends[1])};
}

bool write_all(int fd, std::string_view text) noexcept {
  while (!text.empty()) {
    if (const ssize_t count = ::write(fd, text.data(), text.size()); count >= 0) {
      text.remove_prefix(count);
    } else if (would_block()) {
      pollfd room{.fd = fd, .events = POLLOUT};
      ::poll(&room, 1, -1);
    } else {
      return false;
    }
  }
  return true;
}

}  // namespace weft::launch
