#pragma once

#include <array>
#include <cstddef>
#include <span>

namespace weft::mpi {

/// A part of a Fortran array whose elements lie apart, such as `a(1:9:2, :)`. MPI treats it as a buffer that
/// holds those elements side by side.
struct Section {
  struct Dimension {
    std::ptrdiff_t extent;
    std::ptrdiff_t stride;  ///< In bytes.
  };

  [[nodiscard]] std::span<const Dimension> dimensions() const noexcept {
    return {all_dimensions.data(), rank};
  }

  /// In bytes.
  [[nodiscard]] std::ptrdiff_t size() const noexcept {
    std::ptrdiff_t bytes = element_size;
    for (const Dimension& dimension : dimensions()) bytes *= dimension.extent;
    return bytes;
  }

  /// How far from `base` the buffer's byte at `position` really is.
  [[nodiscard]] std::ptrdiff_t offset_of(std::ptrdiff_t position) const noexcept {
    std::ptrdiff_t offset = position % element_size;
    std::ptrdiff_t index = position / element_size;
    for (const auto& [extent, stride] : dimensions()) {
      offset += index % extent * stride;
      index /= extent;
    }
    return offset;
  }

  std::byte* base;
  std::ptrdiff_t element_size;
  std::size_t rank;
  /// The fastest first.
  std::array<Dimension, 15> all_dimensions;
};

}  // namespace weft::mpi
