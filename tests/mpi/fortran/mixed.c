// The C half of mixed.f.
#include <mpi.h>

static int barriers;
static int target;

int MPI_Barrier(MPI_Comm comm) {
  ++barriers;
  return PMPI_Barrier(comm);
}

int barriers_(void) { return barriers; }

int ignored_(const MPI_Fint* status, const MPI_Fint* statuses) {
  return status == MPI_F_STATUS_IGNORE && statuses == MPI_F_STATUSES_IGNORE;
}

// C sees the address of what Fortran has set.
MPI_Aint cget_(const MPI_Fint* comm, const MPI_Fint* key, const int* is_narrow) {
  void* value = 0;
  int found = 0;
  MPI_Comm_get_attr(MPI_Comm_f2c(*comm), *key, &value, &found);
  return *is_narrow ? *(int*)value : *(MPI_Aint*)value;
}

MPI_Aint cset_(const MPI_Fint* comm, MPI_Fint* key) {
  MPI_Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, key, 0);
  MPI_Comm_set_attr(MPI_Comm_f2c(*comm), *key, &target);
  return (MPI_Aint)&target;
}

int ctag_(const MPI_Fint* fortran_status) {
  MPI_Status status;
  MPI_Status_f2c(fortran_status, &status);
  return status.MPI_TAG;
}
