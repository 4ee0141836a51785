// Open MPI 4's mpi.h puts its C++ classes into every C++ program, and those refer to a few symbols even if
// the program only uses the C interface.
#include "mpi/fortran/peers/refusal.hpp"

extern "C" void weft_refuse_cxx() {
  weft::mpi::refuse(
      "this program uses Open MPI's C++ classes, which MPI 3 removed and Weft lacks. Change it to "
      "the C interface");
}

#define WEFT_REFUSE(symbol) \
  extern "C" [[gnu::visibility("default"), gnu::alias("weft_refuse_cxx")]] void symbol()

// NOLINTBEGIN(readability-identifier-naming): these are the names of MPI::Comm's constructor and of two
// methods.
WEFT_REFUSE(_ZN3MPI4CommC1Ev);
WEFT_REFUSE(_ZN3MPI4CommC2Ev);
WEFT_REFUSE(_ZN3MPI3Win4FreeEv);
WEFT_REFUSE(_ZN3MPI8Datatype4FreeEv);
// NOLINTEND(readability-identifier-naming)
WEFT_REFUSE(ompi_mpi_cxx_op_intercept);
WEFT_REFUSE(ompi_op_set_cxx_callback);
