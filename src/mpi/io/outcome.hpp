#pragma once

#include <optional>

#include "base/function_ref.hpp"
#include "mpi/common/constants.hpp"
#include "mpi/common/problem.hpp"

namespace weft::mpi::io {

enum class Direction : bool { read, write };

/// How an access went. Even after a failure, the first `size` bytes have been moved.
struct Outcome {
  Count size = 0;
  std::optional<Problem> failure;
  /// Once converted, `size` counts the program's bytes, and this the file's.
  Count size_in_file = 0;
};

/// What `action` raises, for a caller that must go on: other ranks, or a request, wait for it.
[[nodiscard]] std::optional<Problem> failure_of(FunctionRef<void()> action);

}  // namespace weft::mpi::io
