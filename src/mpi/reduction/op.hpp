#pragma once

#include "mpi/common/object.hpp"
#include "mpi/datatype/datatype.hpp"

namespace weft::mpi {

/// out[i] = left[i] op right[i], for `count` elements, at any alignment. `out` is one of the other two or
/// overlaps neither. The result has the same bits whatever the count, alignment and instruction set.
using Kernel = void (*)(const std::byte* left, const std::byte* right, std::byte* out,
                        std::size_t count) noexcept;

class Op;

/// An operation on one datatype. It is valid while both live.
class Reducer {
 public:
  /// Raises MPI_ERR_OP, naming both, if the operation is not defined for the type or is only for one-sided
  /// calls.
  Reducer(const Op& op, const Datatype& type);

  /// Null unless the operation and the type are both predefined. Elements then lie extent() apart.
  [[nodiscard]] Kernel kernel() const noexcept { return kernel_; }
  [[nodiscard]] bool is_commutative() const noexcept;

  /// right[i] = left[i] op right[i], for any operation. It may run the program's code, so call it
  /// on the program's thread, with the engine not held.
  void combine(const std::byte* left, std::byte* right, Count count) const;

 private:
  const Op* op_;
  const Datatype* type_;
  Kernel kernel_;
};

}  // namespace weft::mpi
