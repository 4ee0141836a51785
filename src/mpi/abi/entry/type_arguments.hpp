#pragma once

#include <mpi.h>

#include <span>
#include <vector>

#include "mpi/abi/entry/given.hpp"
#include "mpi/datatype/contents.hpp"

// The arrays that make a datatype, on their way in and, for MPI_Type_get_contents, out again.
namespace weft::mpi::abi {

void write_contents(const Datatype& type, Form form, std::span<int> integers, std::span<MPI_Aint> addresses,
                    std::span<MPI_Count> large_counts, std::span<MPI_Datatype> datatypes);

namespace from {

[[nodiscard]] std::vector<const Datatype*> datatype_list(Given<const MPI_Datatype*> first, Count length);
[[nodiscard]] std::vector<int> distributions(Given<const int*> first, Count length);
[[nodiscard]] std::vector<int> block_sizes(Given<const int*> first, Count length);

/// MPI-1's arrays are not const.
template <class AbiHandle>
[[nodiscard]] std::vector<const Datatype*> datatypes(Given<AbiHandle*> first, Count length) {
  return datatype_list({first.value, first.name}, length);
}

}  // namespace from
}  // namespace weft::mpi::abi
