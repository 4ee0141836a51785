#pragma once

#include "mpi/datatype/datatype.hpp"

namespace weft::mpi {

/// A call's buffer, count and datatype, already checked: the type is committed, the count is not negative
/// and the size in bytes does not overflow. It owns nothing, and what is only read is never written.
struct Data {
  std::byte* base = nullptr;
  Count count = 0;
  /// Null for MPI_IN_PLACE, and for an argument that does not matter on this rank.
  const Datatype* type = nullptr;

  [[nodiscard]] static Data of_bytes(const void* bytes, std::size_t size) noexcept {
    return {static_cast<std::byte*>(const_cast<void*>(bytes)), static_cast<Count>(size), &Datatype::byte()};
  }

  [[nodiscard]] bool is_absent() const noexcept { return type == nullptr; }
  [[nodiscard]] std::size_t size() const noexcept { return static_cast<std::size_t>(count * type->size()); }
  [[nodiscard]] fabric::Buffer buffer() const noexcept { return type->buffer(base, count); }
  [[nodiscard]] Data slice(Count first, Count length) const noexcept {
    return {Datatype::displace(base, first * type->extent()), length, type};
  }
};

/// Copies all of `from` to the start of `to`, which is no smaller and does not overlap it.
void copy(const fabric::Buffer& from, const fabric::Buffer& to) noexcept;

}  // namespace weft::mpi
