#pragma once

#include <string_view>

#include "base/error.hpp"
#include "base/fd.hpp"

namespace weft::launch {

struct Pipe {
  /// Both ends block, and close on exec.
  [[nodiscard]] static Result<Pipe> open();

  Fd read_end;
  Fd write_end;
};

/// Writes all of `text`, even to a descriptor that somebody made non-blocking. If not, errno says why.
[[nodiscard]] bool write_all(int fd, std::string_view text) noexcept;

/// Reads until the end, or until an error.
[[nodiscard]] std::string read_all(int fd);

/// The contents of a small file, such as one in /proc. Empty if it cannot be read.
[[nodiscard]] std::string read_file(const std::string& path);

}  // namespace weft::launch
