#pragma once

#include <cstdio>
#include <cstdlib>

namespace weft::mpi {

inline constexpr const char* foreign_f08 =
    "this program uses another MPI's module mpi_f08, which Weft cannot stand in for. Rebuild it with Weft's "
    "mpifort";

/// For a function that exists only so that programs load. There is no way to return an error from it.
[[noreturn]] inline void refuse(const char* reason) {
  std::fprintf(stderr, "weft: %s\n", reason);
  std::exit(126);
}

}  // namespace weft::mpi
