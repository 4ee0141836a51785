#pragma once

#include <mpi.h>

#include "mpi/common/constants.hpp"
#include "mpi/common/handle.hpp"

// What the tables cannot say about Open MPI's ABI.
namespace weft::mpi::abi {

/// Open MPI lets most reductions name one buffer twice in place of MPI_IN_PLACE, and its programs do.
inline constexpr bool forgives_aliases = true;

/// The constants in Open MPI 5's header stop at MPI 4.0. Told of a later version, a program uses ones that it
/// lacks, and it does not know the later error classes.
inline constexpr bool programs_lack_mpi_4_1 = true;

/// A number whose low bits mostly differ between the predefined handles of one kind. Those are neighbouring
/// objects of one size, except for the ones that the program has copied.
[[nodiscard]] constexpr std::uint64_t spread(Kind kind, std::uint64_t bits) noexcept {
  return bits / (kind == Kind::op ? 2048 : 512);
}

[[nodiscard]] inline bool is_cancelled(const MPI_Status& status) noexcept { return status.cancelled != 0; }
[[nodiscard]] inline Count size_in(const MPI_Status& status) noexcept {
  return static_cast<Count>(status.size);
}

inline void set_outcome(MPI_Status& status, Count size, bool cancelled) noexcept {
  status.cancelled = cancelled ? 1 : 0;
  status.size = static_cast<std::size_t>(size);
}

}  // namespace weft::mpi::abi
