#pragma once

#include "mpi/datatype/datatype.hpp"

// Between a status's bytes and the program's counts. A caller whose result is an int turns a larger one into
// `undefined`.
namespace weft::mpi {

/// MPI_Get_count: `undefined` unless `bytes` is a whole number of elements.
[[nodiscard]] inline Count count_in(Count bytes, const Datatype& type) noexcept {
  if (type.size() == 0) return bytes == 0 ? 0 : undefined;
  return bytes % type.size() == 0 ? bytes / type.size() : undefined;
}

/// MPI_Get_elements: `undefined` if `bytes` ends inside a basic element.
[[nodiscard]] Count basic_elements_in(Count bytes, const Datatype& type) noexcept;
/// The inverse, for MPI_Status_set_elements.
[[nodiscard]] Count bytes_in(Count basic_elements, const Datatype& type);

}  // namespace weft::mpi
