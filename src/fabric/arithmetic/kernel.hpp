#pragma once

#include <cstddef>
#include <cstdint>

namespace weft::fabric {

/// The numbers of these two enumerations index tables and are part of the wire format: add at the end.
enum class Operator : std::uint8_t {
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
  no_op,

  // The rest have no Kernel, and only update remote memory: see rules.hpp.
  // Each swap takes two operands, the new value and then one that it compares with the target.
  swap_if_equal = 64,
  swap_if_unequal,
  swap_if_at_most,  ///< If the second operand is at most the target, and so on.
  swap_if_less,
  swap_if_at_least,
  swap_if_greater,
  swap_masked,  ///< Takes the bits that are set in the second operand.
  subtract,     ///< From the target.
  /// The logical operators, for floating-point and complex numbers too.
  number_and,
  number_or,
  number_xor,
};

/// How many operands an update has for each element of its target. Those of one element lie together.
[[nodiscard]] constexpr std::size_t operands_of(Operator op) noexcept {
  return op == Operator::no_op ? 0 : op >= Operator::swap_if_equal && op <= Operator::swap_masked ? 2 : 1;
}

inline constexpr std::size_t operator_count = static_cast<std::size_t>(Operator::no_op) + 1;

/// How a value lies in memory. A pair is a C structure of a value and an index.
enum class Element : std::uint8_t {
  int8,
  int16,
  int32,
  int64,
  int128,
  uint8,
  uint16,
  uint32,
  uint64,
  uint128,
  brain_float,
  float16,
  float32,
  float64,
  float128,
  long_double,
  complex_float16,
  complex_float32,
  complex_float64,
  complex_float128,
  complex_long_double,
  pair_int16_int32,
  pair_int32_int32,
  pair_int64_int32,
  pair_float32_int32,
  pair_float64_int32,
  pair_long_double_int32,
  pair_float32_float32,
  pair_float64_float64,
  bytes32,  ///< Can only be replaced.
};

/// out[i] = left[i] op right[i], for `count` elements that lie stride_of() apart, at any alignment.
/// `out` is one of the other two or overlaps neither, and a pair's padding is not touched.
/// The result has the same bits whatever the count, alignment and instruction set.
/// `replace` gives `left`, and `no_op` gives `right`.
using Kernel = void (*)(const std::byte* left, const std::byte* right, std::byte* out,
                        std::size_t count) noexcept;

/// Null if the operator is not defined for the element, or a number is out of range, as a peer's may be.
[[nodiscard]] Kernel find_kernel(Operator op, Element element) noexcept;
/// The same, for the oldest processor of this architecture instead of for this one.
[[nodiscard]] Kernel find_baseline_kernel(Operator op, Element element) noexcept;

/// From an element's first byte to its last, without the padding after a pair. Zero if it is out of range.
[[nodiscard]] std::size_t size_of(Element element) noexcept;
[[nodiscard]] std::size_t stride_of(Element element) noexcept;

}  // namespace weft::fabric
