#pragma once

#include <mpi.h>

#include <string>

#include "flavor.hpp"
#include "mpi/info/info.hpp"

// What a program can learn about the ABI that it was built for.
namespace weft::mpi::abi {

#ifdef MPI_ABI_VERSION
inline constexpr int standard_abi_version = MPI_ABI_VERSION;
inline constexpr int standard_abi_subversion = MPI_ABI_SUBVERSION;
#else
inline constexpr int standard_abi_version = -1;
inline constexpr int standard_abi_subversion = -1;
#endif

inline constexpr int reported_version = programs_lack_mpi_4_1 ? 4 : MPI_VERSION;
inline constexpr int reported_subversion = programs_lack_mpi_4_1 ? 0 : MPI_SUBVERSION;

/// The program's arrays have room for the constant, and that must include the null.
inline constexpr InfoLimits info_limits{.key = MPI_MAX_INFO_KEY - 1, .value = MPI_MAX_INFO_VAL - 1};

/// MPI_Abi_get_info
[[nodiscard]] inline Ref<Info> describe_abi() {
  Ref<Info> info = make_ref<Info>();
  info->set("mpi_aint_size", std::to_string(sizeof(MPI_Aint)));
  info->set("mpi_count_size", std::to_string(sizeof(MPI_Count)));
  info->set("mpi_offset_size", std::to_string(sizeof(MPI_Offset)));
  return info;
}

}  // namespace weft::mpi::abi
