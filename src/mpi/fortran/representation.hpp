#pragma once

#include "mpi/info/info.hpp"

// MPI_Abi_*_fortran_*: how Fortran's types are represented. That is fixed, so a Fortran library from
// elsewhere may state it once, and gets MPI_ERR_ABI if its compiler disagrees.
namespace weft::mpi {

[[nodiscard]] Ref<Info> describe_fortran();
void confirm_fortran(const Info& theirs);

void get_fortran_booleans(int logical_size, void* logical_true, void* logical_false);
void confirm_fortran_booleans(int logical_size, const void* logical_true, const void* logical_false);

}  // namespace weft::mpi
