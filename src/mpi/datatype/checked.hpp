#pragma once

#include "mpi/common/constants.hpp"
#include "mpi/common/problem.hpp"

// Arithmetic on sizes and displacements that raises instead of overflowing.
namespace weft::mpi::checked {

[[noreturn, gnu::cold]] inline void overflow() {
  raise(ErrorClass::value_too_large, "a size or displacement does not fit in 64 bits");
}

[[nodiscard]] inline Count add(Count left, Count right) {
  Count result = 0;
  if (__builtin_add_overflow(left, right, &result)) overflow();
  return result;
}

[[nodiscard]] inline Count subtract(Count left, Count right) {
  Count result = 0;
  if (__builtin_sub_overflow(left, right, &result)) overflow();
  return result;
}

[[nodiscard]] inline Count multiply(Count left, Count right) {
  Count result = 0;
  if (__builtin_mul_overflow(left, right, &result)) overflow();
  return result;
}

/// Returns `value`, the argument `name`.
inline Count not_negative(std::string_view name, Count value, ErrorClass error_class = ErrorClass::count) {
  if (value < 0) reject(error_class, name, value, "it must not be negative");
  return value;
}

}  // namespace weft::mpi::checked
