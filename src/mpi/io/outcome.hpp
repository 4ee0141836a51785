#pragma once

#include <optional>

#include "mpi/common/constants.hpp"
#include "mpi/common/failure_of.hpp"

namespace weft::mpi::io {

enum class Direction : bool { read, write };

/// How an access went. Even after a failure, the first `size` bytes have been moved.
struct Outcome {
  Count size = 0;
  std::optional<Problem> failure;
  /// Once converted, `size` counts the program's bytes, and this the file's.
  Count size_in_file = 0;
};

}  // namespace weft::mpi::io
