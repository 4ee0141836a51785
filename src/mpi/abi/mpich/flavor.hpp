#pragma once

#include <mpi.h>

#include "mpi/common/constants.hpp"
#include "mpi/common/handle.hpp"

// What the tables cannot say about MPICH's ABI.
namespace weft::mpi::abi {

inline constexpr bool forgives_aliases = false;
inline constexpr bool programs_lack_mpi_4_1 = false;

/// A number whose low bits differ between the predefined handles of one kind. The pair types count from zero
/// like the basic ones, and differ from them in the top byte.
[[nodiscard]] constexpr std::uint64_t spread(Kind /*kind*/, std::uint64_t bits) noexcept {
  return bits ^ bits >> 24;
}

[[nodiscard]] inline bool is_cancelled(const MPI_Status& status) noexcept {
  return (status.size_high_and_cancelled & 1U) != 0;
}

[[nodiscard]] inline Count size_in(const MPI_Status& status) noexcept {
  return Count{status.size_high_and_cancelled >> 1} << 32 | status.size_low;
}

inline void set_outcome(MPI_Status& status, Count size, bool cancelled) noexcept {
  status.size_low = static_cast<unsigned>(size);
  status.size_high_and_cancelled = static_cast<unsigned>(size >> 32) << 1 | (cancelled ? 1U : 0U);
}

}  // namespace weft::mpi::abi
