#pragma once

#include "base/function_ref.hpp"
#include "mpi/datatype/datatype.hpp"

namespace weft::mpi {

/// `count` blocks of `length` bytes, which start `stride` apart from `offset` on. Neither count is zero.
struct Run {
  Aint offset;
  Count length;
  Aint stride;
  Count count;
};

/// Visits, in order, the memory that holds `size` bytes of a message of this type, from byte `first` on.
/// Offsets count from the buffer's address. It stops at a run for which `visit` returns false, and returns
/// the bytes before that run, so a later call can resume there. If the range is cut between basic elements,
/// so is every block.
Count for_each_run(const Datatype& type, Count first, Count size, FunctionRef<bool(const Run&)> visit);

}  // namespace weft::mpi
