#pragma once

#include <mpi.h>

// The callbacks that have an `extra_state`. C gets functions from here, and the state leads to Fortran's.
namespace weft::mpi::fortran {

using Procedure = void (*)();

/// It lasts until the request is freed. Like other MPIs it passes on the variable itself, which programs
/// change.
[[nodiscard]] void* request_state(Procedure query, Procedure free, Procedure cancel, MPI_Aint* extra_state);
MPI_Grequest_query_function query_request;
MPI_Grequest_free_function free_request;
MPI_Grequest_cancel_function cancel_request;

/// It lasts for good, as a data representation does.
[[nodiscard]] void* datarep_state(Procedure read, Procedure write, Procedure extent, MPI_Aint extra_state);
MPI_Datarep_extent_function file_extent;

enum class Direction : bool { read, write };

/// Null for MPI_CONVERSION_FN_NULL.
template <class Count>
[[nodiscard]] auto conversion(Procedure procedure, Direction direction) noexcept
    -> int (*)(void*, MPI_Datatype, Count, void*, MPI_Offset, void*);

}  // namespace weft::mpi::fortran
