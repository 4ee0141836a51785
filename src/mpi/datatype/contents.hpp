#pragma once

#include <vector>

#include "mpi/datatype/constructors.hpp"

namespace weft::mpi {

enum class Combiner : std::uint8_t {
  named = 101,
  dup,
  contiguous,
  vector,
  hvector,
  indexed,
  hindexed,
  indexed_block,
  hindexed_block,
  structure,
  subarray,
  darray,
  f90_real,
  f90_complex,
  f90_integer,
  resized,
  value_index,
};

/// The arguments that made a type, laid out as MPI_Type_get_contents gives them. Among the integers, the
/// caller converts to its ABI: the Order, which is the last of a subarray's and a darray's; a darray's
/// `ndims` (integers[2]) Distributions and as many blocks, which come before its last `ndims` + 1; and an
/// f90 type's `undefined`.
struct Contents {
  Combiner combiner = Combiner::named;
  std::vector<int> integers;
  std::vector<Aint> addresses;
  std::vector<Count> large_counts;
  std::vector<Ref<const Datatype>> types;
};

/// The lengths of the program's arrays.
struct ContentsRoom {
  Count integers = 0;
  Count addresses = 0;
  Count large_counts = 0;
  Count types = 0;
};

/// For MPI_Type_get_envelope. The classic form refuses a type that has large counts.
[[nodiscard]] const Contents& envelope_of(const Datatype& type, Form form);
/// For MPI_Type_get_contents: also refuses a named type, and too little room. The caller gives each of the
/// types to the program.
[[nodiscard]] const Contents& contents_of(const Datatype& type, ContentsRoom room, Form form);

}  // namespace weft::mpi
