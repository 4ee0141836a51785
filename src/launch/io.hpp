#pragma once

#include <string_view>

#include "base/error.hpp"
#include "base/fd.hpp"
#include "base/file.hpp"

namespace weft::launch {

struct Pipe {
  /// Both ends block, and close on exec.
  [[nodiscard]] static Result<Pipe> open();

  Fd read_end;
  Fd write_end;
};

/// Writes all of `text`, even to a descriptor that somebody made non-blocking. If not, errno says why.
[[nodiscard]] bool write_all(int fd, std::string_view text) noexcept;

using weft::read_all;
using weft::read_file;

}  // namespace weft::launch
