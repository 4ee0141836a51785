#pragma once

#include <cstddef>
#include <cstdint>

namespace weft::mpi {

/// The predefined datatypes. The numbers are dense, since they index tables, and they travel between ranks.
enum class TypeId : std::uint8_t {
  byte,
  packed,
  aint,
  count,
  offset,

  c_char,
  c_signed_char,
  c_unsigned_char,
  c_wchar,
  c_short,
  c_unsigned_short,
  c_int,
  c_unsigned,
  c_long,
  c_unsigned_long,
  c_long_long,
  c_unsigned_long_long,
  int8,
  uint8,
  int16,
  uint16,
  int32,
  uint32,
  int64,
  uint64,
  c_bool,
  c_float,
  c_double,
  c_long_double,
  c_float_complex,
  c_double_complex,
  c_long_double_complex,

  cxx_bool,
  cxx_float_complex,
  cxx_double_complex,
  cxx_long_double_complex,

  character,
  logical,
  logical1,
  logical2,
  logical4,
  logical8,
  logical16,
  integer,
  integer1,
  integer2,
  integer4,
  integer8,
  integer16,
  real,
  double_precision,
  real2,
  real4,
  real8,
  real16,
  complex,
  double_complex,
  complex4,
  complex8,
  complex16,
  complex32,

  float_int,
  double_int,
  long_int,
  two_int,
  short_int,
  long_double_int,
  two_real,
  two_double_precision,
  two_integer,

  // The standard ABI lacks these.
  two_complex,
  two_double_complex,
  c_float16,
  c_float16_complex,
  cxx_float16_complex,
  bfloat16,
  lb,
  ub,
};

inline constexpr std::size_t type_id_count = static_cast<std::size_t>(TypeId::ub) + 1;

}  // namespace weft::mpi
