#pragma once

#include <array>
#include <string_view>

#include "fabric/arithmetic/floats.hpp"
#include "mpi/datatype/predefined.hpp"

namespace weft::mpi {

/// How a predefined type's bytes are read. With its size, this decides its operations and its external32
/// form.
enum class Family : std::uint8_t {
  opaque,
  signed_integer,
  unsigned_integer,
  logical,
  real,  ///< IEEE 754.
  long_double,
  brain_float,
  pair,
  marker,
};

struct TypeTraits {
  TypeId id;
  std::string_view name;
  Family family;
  /// Of one scalar. A pair's are those of its members.
  std::uint8_t width = 0;
  std::uint8_t external_width = width;
  /// Two for a complex number.
  std::uint8_t scalars = 1;
  TypeId value = TypeId::byte;
  TypeId index = TypeId::byte;
};

inline constexpr std::array<TypeTraits, type_id_count> type_traits = [] {
  using enum TypeId;
  constexpr Family opaque = Family::opaque;
  constexpr Family signed_integer = Family::signed_integer;
  constexpr Family unsigned_integer = Family::unsigned_integer;
  constexpr auto complex_of = [](TypeId id, std::string_view name, Family family, std::uint8_t width) {
    return TypeTraits{id, name, family, width, family == Family::long_double ? std::uint8_t{16} : width, 2};
  };
  constexpr auto pair_of = [](TypeId id, std::string_view name, TypeId value, TypeId index) {
    return TypeTraits{.id = id, .name = name, .family = Family::pair, .value = value, .index = index};
  };
  return std::array<TypeTraits, type_id_count>{{
      // The standard has no arithmetic on bytes and characters, but programs rely on the libraries that do.
      {byte, "MPI_BYTE", unsigned_integer, 1},
      {packed, "MPI_PACKED", opaque, 1},
      {aint, "MPI_AINT", signed_integer, 8},
      {count, "MPI_COUNT", signed_integer, 8},
      {offset, "MPI_OFFSET", signed_integer, 8},
      {c_char, "MPI_CHAR", std::is_signed_v<char> ? signed_integer : unsigned_integer, 1},
      {c_signed_char, "MPI_SIGNED_CHAR", signed_integer, 1},
      {c_unsigned_char, "MPI_UNSIGNED_CHAR", unsigned_integer, 1},
      {c_wchar, "MPI_WCHAR", opaque, sizeof(wchar_t), 2},
      {c_short, "MPI_SHORT", signed_integer, 2},
      {c_unsigned_short, "MPI_UNSIGNED_SHORT", unsigned_integer, 2},
      {c_int, "MPI_INT", signed_integer, 4},
      {c_unsigned, "MPI_UNSIGNED", unsigned_integer, 4},
      {c_long, "MPI_LONG", signed_integer, sizeof(long), 4},
      {c_unsigned_long, "MPI_UNSIGNED_LONG", unsigned_integer, sizeof(long), 4},
      {c_long_long, "MPI_LONG_LONG_INT", signed_integer, 8},
      {c_unsigned_long_long, "MPI_UNSIGNED_LONG_LONG", unsigned_integer, 8},
      {int8, "MPI_INT8_T", signed_integer, 1},
      {uint8, "MPI_UINT8_T", unsigned_integer, 1},
      {int16, "MPI_INT16_T", signed_integer, 2},
      {uint16, "MPI_UINT16_T", unsigned_integer, 2},
      {int32, "MPI_INT32_T", signed_integer, 4},
      {uint32, "MPI_UINT32_T", unsigned_integer, 4},
      {int64, "MPI_INT64_T", signed_integer, 8},
      {uint64, "MPI_UINT64_T", unsigned_integer, 8},
      {c_bool, "MPI_C_BOOL", Family::logical, 1},
      {c_float, "MPI_FLOAT", Family::real, 4},
      {c_double, "MPI_DOUBLE", Family::real, 8},
      {c_long_double, "MPI_LONG_DOUBLE", Family::long_double, sizeof(long double), 16},
      complex_of(c_float_complex, "MPI_C_COMPLEX", Family::real, 4),
      complex_of(c_double_complex, "MPI_C_DOUBLE_COMPLEX", Family::real, 8),
      complex_of(c_long_double_complex, "MPI_C_LONG_DOUBLE_COMPLEX", Family::long_double,
                 sizeof(long double)),
      {cxx_bool, "MPI_CXX_BOOL", Family::logical, 1},
      complex_of(cxx_float_complex, "MPI_CXX_FLOAT_COMPLEX", Family::real, 4),
      complex_of(cxx_double_complex, "MPI_CXX_DOUBLE_COMPLEX", Family::real, 8),
      complex_of(cxx_long_double_complex, "MPI_CXX_LONG_DOUBLE_COMPLEX", Family::long_double,
                 sizeof(long double)),
      {character, "MPI_CHARACTER", unsigned_integer, 1},
      {logical, "MPI_LOGICAL", Family::logical, 4},
      {logical1, "MPI_LOGICAL1", Family::logical, 1},
      {logical2, "MPI_LOGICAL2", Family::logical, 2},
      {logical4, "MPI_LOGICAL4", Family::logical, 4},
      {logical8, "MPI_LOGICAL8", Family::logical, 8},
      {logical16, "MPI_LOGICAL16", Family::logical, 16},
      {integer, "MPI_INTEGER", signed_integer, 4},
      {integer1, "MPI_INTEGER1", signed_integer, 1},
      {integer2, "MPI_INTEGER2", signed_integer, 2},
      {integer4, "MPI_INTEGER4", signed_integer, 4},
      {integer8, "MPI_INTEGER8", signed_integer, 8},
      {integer16, "MPI_INTEGER16", signed_integer, 16},
      {real, "MPI_REAL", Family::real, 4},
      {double_precision, "MPI_DOUBLE_PRECISION", Family::real, 8},
      {real2, "MPI_REAL2", Family::real, 2},
      {real4, "MPI_REAL4", Family::real, 4},
      {real8, "MPI_REAL8", Family::real, 8},
      {real16, "MPI_REAL16", Family::real, 16},
      complex_of(complex, "MPI_COMPLEX", Family::real, 4),
      complex_of(double_complex, "MPI_DOUBLE_COMPLEX", Family::real, 8),
      complex_of(complex4, "MPI_COMPLEX4", Family::real, 2),
      complex_of(complex8, "MPI_COMPLEX8", Family::real, 4),
      complex_of(complex16, "MPI_COMPLEX16", Family::real, 8),
      complex_of(complex32, "MPI_COMPLEX32", Family::real, 16),
      pair_of(float_int, "MPI_FLOAT_INT", c_float, c_int),
      pair_of(double_int, "MPI_DOUBLE_INT", c_double, c_int),
      pair_of(long_int, "MPI_LONG_INT", c_long, c_int),
      pair_of(two_int, "MPI_2INT", c_int, c_int),
      pair_of(short_int, "MPI_SHORT_INT", c_short, c_int),
      pair_of(long_double_int, "MPI_LONG_DOUBLE_INT", c_long_double, c_int),
      pair_of(two_real, "MPI_2REAL", real, real),
      pair_of(two_double_precision, "MPI_2DOUBLE_PRECISION", double_precision, double_precision),
      pair_of(two_integer, "MPI_2INTEGER", integer, integer),
      pair_of(two_complex, "MPI_2COMPLEX", complex, complex),
      pair_of(two_double_complex, "MPI_2DOUBLE_COMPLEX", double_complex, double_complex),
      {c_float16, "MPIX_C_FLOAT16", Family::real, 2},
      complex_of(c_float16_complex, "MPIX_C_SHORT_FLOAT_COMPLEX", Family::real, 2),
      complex_of(cxx_float16_complex, "MPIX_CXX_SHORT_FLOAT_COMPLEX", Family::real, 2),
      {bfloat16, "MPIX_BFLOAT16", Family::brain_float, 2},
      {lb, "MPI_LB", Family::marker},
      {ub, "MPI_UB", Family::marker},
  }};
}();

static_assert(
    [] {
      std::size_t place = 0;
      for (const TypeTraits& traits : type_traits) {
        if (static_cast<std::size_t>(traits.id) != place++) return false;
      }
      return true;
    }(),
    "The table is in the order of TypeId");

[[nodiscard]] constexpr const TypeTraits& traits_of(TypeId id) noexcept {
  return type_traits[static_cast<std::size_t>(id)];
}

using fabric::long_double_bytes;
using fabric::Quad;

}  // namespace weft::mpi
