// What Open MPI's headers refer to, beside the calls and handles in the table.
#include "mpi/abi/entry/callbacks.hpp"

#define WEFT_ATTRIBUTE_FUNCTIONS(PREFIX, Owner)                                                   \
  int PREFIX##_NULL_COPY_FN(Owner, int, void*, void*, void*, int* flag) {                         \
    *flag = 0;                                                                                    \
    return MPI_SUCCESS;                                                                           \
  }                                                                                               \
  int PREFIX##_DUP_FN(Owner owner, int keyval, void* state, void* value, void* copy, int* flag) { \
    return weft::mpi::abi::duplicate_attribute(owner, keyval, state, value, copy, flag);          \
  }                                                                                               \
  int PREFIX##_NULL_DELETE_FN(Owner, int, void*, void*) { return MPI_SUCCESS; }

WEFT_ATTRIBUTE_FUNCTIONS(OMPI_C_MPI, MPI_Comm)
WEFT_ATTRIBUTE_FUNCTIONS(OMPI_C_MPI_COMM, MPI_Comm)
WEFT_ATTRIBUTE_FUNCTIONS(OMPI_C_MPI_TYPE, MPI_Datatype)
WEFT_ATTRIBUTE_FUNCTIONS(OMPI_C_MPI_WIN, MPI_Win)

int MPIX_Query_rocm_support() { return 0; }

// A draft of the standard had it. A session has no hint that can change, so this only checks the handle.
int PMPI_Session_set_info(MPI_Session session, MPI_Info /*hints*/) {
  MPI_Info used = MPI_INFO_NULL;
  const int code = PMPI_Session_get_info(session, &used);
  return code != MPI_SUCCESS ? code : PMPI_Info_free(&used);
}
[[gnu::weak, gnu::alias("PMPI_Session_set_info")]] int MPI_Session_set_info(MPI_Session, MPI_Info);
