#pragma once

#include "base/function_ref.hpp"
#include "mpi/one_sided/window.hpp"

namespace weft::mpi {

/// For MPI_Rput and its kin: runs `access`, which reaches `rank`, and gives a request that completes with it.
[[nodiscard]] Handle as_request(int rank, Window& window, FunctionRef<void()> access);

}  // namespace weft::mpi
