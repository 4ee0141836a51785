#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>

#include "base/bytes.hpp"
#include "base/fd.hpp"
#include "mpi/common/constants.hpp"

namespace weft::mpi::io {

/// An open file, as the kernel has it. Every failure raises the class that suits its errno, and names the
/// file. Any thread may read and write.
class Storage {
 public:
  Storage() = default;
  /// `name` may have a file system's prefix, such as "ufs:". `flags` and `permissions` are open(2)'s.
  Storage(std::string_view name, int flags, mode_t permissions);

  [[nodiscard]] const std::string& name() const noexcept { return name_; }
  /// As a pipe or a terminal is. It has no offsets.
  [[nodiscard]] bool is_stream() const noexcept { return is_stream_; }
  /// A device or a pipe is not, and has no size.
  [[nodiscard]] bool is_regular() const noexcept { return is_regular_; }

  // These add to `done` as they go, so that it is true after a failure too.
  /// False if the file ends first.
  bool read(Count offset, MutableBytes to, Count& done) const;
  void write(Count offset, Bytes from, Count& done) const;

  [[nodiscard]] Count size() const;
  void resize(Count size) const;
  void preallocate(Count size) const;
  void sync() const;
  void close();
  /// Deletes the file, even if the working directory has changed.
  void remove() const;

 private:
  Fd fd_;
  std::string name_;
  std::string full_path_;
  bool is_regular_ = false;
  bool is_stream_ = false;
};

void remove_file(std::string_view name);

}  // namespace weft::mpi::io
