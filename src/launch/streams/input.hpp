#pragma once

#include "launch/io.hpp"

namespace weft::launch {

/// Our standard input, for the one rank that reads it.
///
/// A file or a pipe is handed over as it is. A terminal may be read only by its foreground process group,
/// which is ours and not the rank's, so what is typed is copied into a pipe.
class Input {
 public:
  [[nodiscard]] static Result<Input> open();

  /// What the reading rank gets, and what the others get.
  [[nodiscard]] int for_reader() const noexcept;
  [[nodiscard]] int for_others() const noexcept { return nothing_.get(); }

  /// Call it once the ranks have started. The copying lasts until the input, the reader or we end.
  void start();

 private:
  Fd nothing_;
  Pipe typed_;
};

}  // namespace weft::launch
