#pragma once

#include <mpi.h>

#include "mpi/common/handle.hpp"
#include "mpi/fortran/section.hpp"

// What a C library does for its Fortran library, beside the calls in abi/table. No program may use these.
namespace weft::mpi {

/// All are zero for a handle that is no communicator, which the call itself then reports.
struct CommFacts {
  int rank;
  int peers;
  int sources;
  int destinations;
};

/// A buffer argument: the names for a message, and the object whose error handler is due.
struct BufferArgument {
  const char* call;
  const char* name;
  Kind subject_kind;
  int subject;
};

#pragma GCC visibility push(default)
extern "C" {

CommFacts weft_fortran_comm_facts(MPI_Comm comm);

// These two give an error code, and have then called the error handler.

/// If the count and the type describe any data, they become 1 and a new type that follows the section.
int weft_fortran_retype(const BufferArgument& argument, const Section& section, MPI_Count& count,
                        MPI_Datatype& type);
/// For a call that can only take contiguous memory.
int weft_fortran_refuse_section(const BufferArgument& argument);
}
#pragma GCC visibility pop

}  // namespace weft::mpi
