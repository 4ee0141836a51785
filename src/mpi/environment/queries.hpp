#pragma once

#include <string>
#include <string_view>

#include "mpi/common/constants.hpp"

// What a program may ask about its surroundings, in any phase.
namespace weft::mpi {

/// Seconds on the host's monotonic clock, which all of its ranks share.
[[nodiscard]] double wall_time() noexcept;
[[nodiscard]] double wall_tick() noexcept;

[[nodiscard]] std::string processor_name();
[[nodiscard]] std::string_view library_version() noexcept;

class Info;

/// MPI_Alloc_mem. It is aligned to a cache line, or to the hint mpi_minimum_memory_alignment if that is more.
[[nodiscard]] void* allocate_memory(Aint size, const Info* info);
/// Raises MPI_ERR_BASE for an address that is neither null nor from allocate_memory().
void free_memory(void* base);

/// What `info` asks for with mpi_minimum_memory_alignment, and at least a cache line.
[[nodiscard]] std::size_t memory_alignment(const Info* info);

}  // namespace weft::mpi
