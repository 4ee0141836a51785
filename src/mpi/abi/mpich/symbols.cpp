// What MPICH's header refers to, beside the calls in the table.
#include "mpi/abi/entry/callbacks.hpp"

namespace {

// Only their addresses matter.
int unweighted;
int no_weights;
int all_variables;

}  // namespace

int* const MPI_UNWEIGHTED = &unweighted;
int* const MPI_WEIGHTS_EMPTY = &no_weights;
MPI_ABI_T_pvar_handle* const MPI_T_PVAR_ALL_HANDLES = reinterpret_cast<MPI_T_pvar_handle>(&all_variables);

int MPIR_Dup_fn(int owner, int keyval, void* extra_state, void* value, void* copy, int* flag) {
  return weft::mpi::abi::duplicate_attribute(owner, keyval, extra_state, value, copy, flag);
}
