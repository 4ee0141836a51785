// What MPICH's mpif.h and its module mpi refer to, beside the calls.
#include "mpi/fortran/binding/sentinels.hpp"

namespace weft::mpi::fortran {

struct FirstBlock {
  int bottom;
  int in_place;
  Status status_ignore;
};

struct SecondBlock {
  Status statuses_ignore;
  int errcodes_ignore;
};

struct TextBlock {
  char argvs_null;
  char argv_null;
};

extern "C" {
// NOLINTBEGIN(readability-identifier-naming): Fortran adds the underscore.
WEFT_COMMON_BLOCK FirstBlock mpipriv1_;
WEFT_COMMON_BLOCK SecondBlock mpipriv2_;
WEFT_COMMON_BLOCK TextBlock mpiprivc_;
WEFT_COMMON_BLOCK int mpifcmb5_;
WEFT_COMMON_BLOCK int mpifcmb9_;
WEFT_COMMON_BLOCK int mpifcmba_;
// NOLINTEND(readability-identifier-naming)
}

constinit const Sentinels sentinels{
    .bottom = &mpipriv1_.bottom,
    .in_place = &mpipriv1_.in_place,
    .buffer_automatic = &mpifcmba_,
    .argv_null = &mpiprivc_.argv_null,
    .argvs_null = &mpiprivc_.argvs_null,
    .errcodes_ignore = &mpipriv2_.errcodes_ignore,
    .unweighted = &mpifcmb5_,
    .weights_empty = &mpifcmb9_,
    .status_ignore = mpipriv1_.status_ignore.data(),
    .statuses_ignore = mpipriv2_.statuses_ignore.data(),
};

/// In Fortran, a predefined key is the even number after C's. The keys that a program makes are odd.
int keyval_in_c(int keyval) noexcept { return keyval > MPI_TAG_UB && keyval % 2 == 0 ? keyval - 1 : keyval; }

}  // namespace weft::mpi::fortran
