// The sentinels that ../modules declares.
#include "mpi/fortran/binding/sentinels.hpp"

namespace weft::mpi::fortran {

extern "C" {
// NOLINTBEGIN(readability-identifier-naming): Fortran adds the underscore.
WEFT_COMMON_BLOCK int weft_bottom_;
WEFT_COMMON_BLOCK int weft_in_place_;
WEFT_COMMON_BLOCK int weft_buffer_automatic_;
WEFT_COMMON_BLOCK char weft_argv_null_;
WEFT_COMMON_BLOCK char weft_argvs_null_;
WEFT_COMMON_BLOCK int weft_errcodes_ignore_;
WEFT_COMMON_BLOCK int weft_unweighted_;
WEFT_COMMON_BLOCK int weft_weights_empty_;
WEFT_COMMON_BLOCK Status weft_status_ignore_;
WEFT_COMMON_BLOCK Status weft_statuses_ignore_;
WEFT_COMMON_BLOCK Status weft_f08_status_ignore_;
WEFT_COMMON_BLOCK Status weft_f08_statuses_ignore_;
// NOLINTEND(readability-identifier-naming)
}

constinit const Sentinels sentinels{
    .bottom = &weft_bottom_,
    .in_place = &weft_in_place_,
    .buffer_automatic = &weft_buffer_automatic_,
    .argv_null = &weft_argv_null_,
    .argvs_null = &weft_argvs_null_,
    .errcodes_ignore = &weft_errcodes_ignore_,
    .unweighted = &weft_unweighted_,
    .weights_empty = &weft_weights_empty_,
    .status_ignore = weft_status_ignore_.data(),
    .statuses_ignore = weft_statuses_ignore_.data(),
    .f08_status_ignore = weft_f08_status_ignore_.data(),
    .f08_statuses_ignore = weft_f08_statuses_ignore_.data(),
};

int keyval_in_c(int keyval) noexcept { return keyval; }

}  // namespace weft::mpi::fortran
