#pragma once

#include <cstdint>
#include <limits>

// MPI's logic uses the values of the standard ABI. The entry points of the other ABIs convert.
namespace weft::mpi {

using Count = std::int64_t;
using Aint = std::int64_t;

inline constexpr int any_source = -1;
inline constexpr int any_tag = -2;
inline constexpr int proc_null = -3;
inline constexpr int root_here = -4;  ///< MPI_ROOT
inline constexpr int undefined = -32766;
inline constexpr int largest_tag = std::numeric_limits<int>::max();

enum class ThreadLevel : std::uint16_t { single = 0, funneled = 1024, serialized = 2048, multiple = 4096 };

}  // namespace weft::mpi
