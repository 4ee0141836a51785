#pragma once

#include <mpi.h>

#include <cstring>

#include "mpi/common/constants.hpp"
#include "mpi/common/handle.hpp"

// What the tables cannot say about the standard ABI.
namespace weft::mpi::abi {

inline constexpr bool forgives_aliases = false;
inline constexpr bool programs_lack_mpi_4_1 = false;

/// A number whose low bits differ between the predefined handles of one kind.
[[nodiscard]] constexpr std::uint64_t spread(Kind /*kind*/, std::uint64_t bits) noexcept { return bits; }

// Of the five hidden ints in a status, the first says whether it was cancelled, and the next two hold its
// size.
[[nodiscard]] inline bool is_cancelled(const MPI_Status& status) noexcept {
  return status.MPI_internal[0] != 0;
}

[[nodiscard]] inline Count size_in(const MPI_Status& status) noexcept {
  Count size = 0;
  std::memcpy(&size, &status.MPI_internal[1], sizeof size);
  return size;
}

inline void set_outcome(MPI_Status& status, Count size, bool cancelled) noexcept {
  status.MPI_internal[0] = cancelled ? 1 : 0;
  std::memcpy(&status.MPI_internal[1], &size, sizeof size);
}

}  // namespace weft::mpi::abi
