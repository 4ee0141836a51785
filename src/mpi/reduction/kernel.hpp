#pragma once

#include <cstddef>
#include <cstdint>

#include "mpi/datatype/predefined.hpp"

namespace weft::mpi {

/// The predefined operations. The numbers are dense, since they index tables, and they travel between ranks.
enum class OpId : std::uint8_t {
  sum,
  min,
  max,
  prod,
  band,
  bor,
  bxor,
  land,
  lor,
  lxor,
  minloc,
  maxloc,
  replace,
  no_op
};

inline constexpr std::size_t op_id_count = static_cast<std::size_t>(OpId::no_op) + 1;

/// out[i] = left[i] op right[i], for `count` elements, at any alignment. `out` is one of the other two or
/// overlaps neither. The result has the same bits whatever the count, alignment and instruction set.
/// Elements lie an extent apart, and a pair's padding is not touched.
/// MPI_REPLACE gives `left`, which is the origin's, and MPI_NO_OP gives `right`.
using Kernel = void (*)(const std::byte* left, const std::byte* right, std::byte* out,
                        std::size_t count) noexcept;

/// Null if the operation is not defined for the type, or a number is out of range, as a peer's may be.
[[nodiscard]] Kernel find_kernel(OpId op, TypeId type) noexcept;
/// The same, for the oldest processor of this architecture instead of for this one.
[[nodiscard]] Kernel find_baseline_kernel(OpId op, TypeId type) noexcept;

}  // namespace weft::mpi
