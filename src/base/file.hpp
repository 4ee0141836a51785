#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <string>
#include <tuple>

#include "base/fd.hpp"

namespace weft {

/// Adds to `text` until the end, or until that is longer than `limit`. If it returns false, errno says why.
[[nodiscard]] inline bool read_into(std::string& text, int fd, std::size_t limit) {
  std::array<char, 4096> piece;
  while (text.size() <= limit) {
    const ssize_t count = ::read(fd, piece.data(), piece.size());
    if (count > 0) {
      text.append(piece.data(), count);
    } else if (count == 0 || errno != EINTR) {
      return count == 0;
    }
  }
  return true;
}

/// Reads until the end, or until an error.
[[nodiscard]] inline std::string read_all(int fd) {
  std::string text;
  std::ignore = read_into(text, fd, text.max_size());
  return text;
}

/// The contents of a small file, such as one in /proc. Empty if it cannot be read.
[[nodiscard]] inline std::string read_file(const std::string& path) {
  const Fd file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  return file ? read_all(file.get()) : std::string();
}

}  // namespace weft
