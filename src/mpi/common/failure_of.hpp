#pragma once

#include <optional>

#include "base/function_ref.hpp"
#include "mpi/common/problem.hpp"

namespace weft::mpi {

/// What `action` raises, for a caller that must go on: other ranks, or a request, wait for it.
[[nodiscard]] std::optional<Problem> failure_of(FunctionRef<void()> action);

}  // namespace weft::mpi
