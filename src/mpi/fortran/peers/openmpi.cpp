// What Open MPI's mpif.h and its module mpi refer to, beside the calls.
#include "mpi/fortran/binding/sentinels.hpp"

namespace weft::mpi::fortran {

extern "C" {
// NOLINTBEGIN(readability-identifier-naming): Fortran adds the underscore.
WEFT_COMMON_BLOCK int mpi_fortran_bottom_;
WEFT_COMMON_BLOCK int mpi_fortran_in_place_;
WEFT_COMMON_BLOCK int mpi_fortran_buffer_automatic_;
WEFT_COMMON_BLOCK char mpi_fortran_argv_null_;
WEFT_COMMON_BLOCK char mpi_fortran_argvs_null_;
WEFT_COMMON_BLOCK int mpi_fortran_errcodes_ignore_;
WEFT_COMMON_BLOCK int mpi_fortran_unweighted_;
WEFT_COMMON_BLOCK int mpi_fortran_weights_empty_;
WEFT_COMMON_BLOCK Status mpi_fortran_status_ignore_;
WEFT_COMMON_BLOCK Status mpi_fortran_statuses_ignore_;
// NOLINTEND(readability-identifier-naming)
}

constinit const Sentinels sentinels{
    .bottom = &mpi_fortran_bottom_,
    .in_place = &mpi_fortran_in_place_,
    .buffer_automatic = &mpi_fortran_buffer_automatic_,
    .argv_null = &mpi_fortran_argv_null_,
    .argvs_null = &mpi_fortran_argvs_null_,
    .errcodes_ignore = &mpi_fortran_errcodes_ignore_,
    .unweighted = &mpi_fortran_unweighted_,
    .weights_empty = &mpi_fortran_weights_empty_,
    .status_ignore = mpi_fortran_status_ignore_.data(),
    .statuses_ignore = mpi_fortran_statuses_ignore_.data(),
};

int keyval_in_c(int keyval) noexcept { return keyval; }

}  // namespace weft::mpi::fortran
