#include "mpi/fortran/binding/sentinels.hpp"

namespace weft::mpi::fortran {
namespace {

/// C code that is handed a Fortran status compares it with these.
[[gnu::constructor]] void tell_c() {
  MPI_F_STATUS_IGNORE = sentinels.status_ignore;
  MPI_F_STATUSES_IGNORE = sentinels.statuses_ignore;
  MPI_F08_STATUS_IGNORE = reinterpret_cast<MPI_F08_status*>(sentinels.f08_status_ignore);
  MPI_F08_STATUSES_IGNORE = reinterpret_cast<MPI_F08_status*>(sentinels.f08_statuses_ignore);
}

}  // namespace
}  // namespace weft::mpi::fortran
