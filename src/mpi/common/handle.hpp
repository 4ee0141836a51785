#pragma once

#include <cstdint>

namespace weft::mpi {

enum class Kind : std::uint8_t {
  comm,
  group,
  datatype,
  op,
  request,
  message,
  errhandler,
  info,
  keyval,
  window,
  file,
  session,
};

/// What a program holds for an object that it made. It is an index, so a stale or wild one is noticed
/// instead of followed, and it is the same number in every ABI and in Fortran:
///
///     1 1 | kind: 4 bits | index: 25 bits | 1
///
/// No predefined handle looks like that: MPICH's never have both top bits, Open MPI's are even addresses,
/// and the standard ABI's are small.
enum class Handle : std::uint32_t { none = 0 };

inline constexpr std::uint32_t handles_per_kind = 1U << 25;

[[nodiscard]] constexpr Handle make_handle(Kind kind, std::uint32_t index) noexcept {
  return Handle{0xC000'0001 | static_cast<std::uint32_t>(kind) << 26 | index << 1};
}

/// `bits` is the program's handle, zero-extended.
[[nodiscard]] constexpr bool is_handle_of(Kind kind, std::uint64_t bits) noexcept {
  return (bits & ~(std::uint64_t{handles_per_kind - 1} << 1)) ==
         static_cast<std::uint32_t>(make_handle(kind, 0));
}

[[nodiscard]] constexpr std::uint32_t index_in(std::uint64_t handle_bits) noexcept {
  return (handle_bits >> 1) % handles_per_kind;
}

}  // namespace weft::mpi
