// What every ABI exports beside the calls in the table.
#include <mpi.h>

#include <array>

namespace {

// Only their addresses matter.
MPI_F08_status ignored_status;
MPI_F08_status ignored_statuses;
std::array<MPI_Fint, MPI_F_STATUS_SIZE> ignored_fortran_status;
std::array<MPI_Fint, MPI_F_STATUS_SIZE> ignored_fortran_statuses;

}  // namespace

MPI_Fint* MPI_F_STATUS_IGNORE = ignored_fortran_status.data();
MPI_Fint* MPI_F_STATUSES_IGNORE = ignored_fortran_statuses.data();
MPI_F08_status* MPI_F08_STATUS_IGNORE = &ignored_status;
MPI_F08_status* MPI_F08_STATUSES_IGNORE = &ignored_statuses;

int MPIX_Query_cuda_support() { return 0; }
