#pragma once

#include "fabric/arithmetic/kernel.hpp"
#include "mpi/datatype/predefined.hpp"

// Which of the core's kernels MPI's predefined operations and types stand for.
namespace weft::mpi {

using OpId = fabric::Operator;
using fabric::Kernel;

inline constexpr std::size_t op_id_count = fabric::operator_count;

/// How a type's values lie in memory. MPI_LB and MPI_UB have no values, and give a byte.
[[nodiscard]] fabric::Element element_of(TypeId type) noexcept;

/// Null if MPI does not define the operation for the type, or a number is out of range.
[[nodiscard]] Kernel find_kernel(OpId op, TypeId type) noexcept;

}  // namespace weft::mpi
