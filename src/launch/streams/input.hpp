#pragma once

#include "launch/io.hpp"

namespace weft::launch {

/// Our standard input, for the one rank that reads it.
///
/// A file or a pipe is handed over as it is. A terminal may be read only by its foreground process group,
/// which is ours and not the rank's, so what is typed is copied into a pipe. So is any input for another
/// host.
class Input {
 public:
  [[nodiscard]] static Result<Input> open(bool is_read_afar);

  /// What a reader on this host gets.
  [[nodiscard]] int for_reader() const noexcept;
  [[nodiscard]] Fd take_reading_end() noexcept { return std::move(copy_.read_end); }

  /// Call it once the ranks have started. The copying lasts until the input, the reader or we end.
  void start();

 private:
  Pipe copy_;
};

}  // namespace weft::launch
