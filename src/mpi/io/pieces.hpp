#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "mpi/io/view.hpp"

// A *window* is a stretch of the file that is held in memory, so that many short blocks take one system call.
namespace weft::mpi::io {

/// A Run inside a window, counted from the window's start.
struct Piece {
  [[nodiscard]] std::uint32_t end() const noexcept { return offset + (count - 1) * stride + length; }

  std::uint32_t offset;
  std::uint32_t length;
  std::uint32_t stride;
  std::uint32_t count;
};

/// Appends the pieces of an ascending range that lie in a window, and returns their bytes. None of the range
/// lies before the window.
Count cut_pieces(const View& view, Range range, Count window_start, Count window_size,
                 std::vector<Piece>& pieces);

void gather_pieces(std::span<const Piece> pieces, const std::byte* window, std::byte* to) noexcept;
void scatter_pieces(std::span<const Piece> pieces, const std::byte* from, std::byte* window) noexcept;

/// Memory that only grows, and is never cleared.
class Scratch {
 public:
  /// What it held is lost if it has to grow.
  [[nodiscard]] MutableBytes take(Count size) {
    if (size > size_) {
      bytes_ = std::make_unique_for_overwrite<std::byte[]>(size);
      size_ = size;
    }
    return {bytes_.get(), static_cast<std::size_t>(size)};
  }

 private:
  std::unique_ptr<std::byte[]> bytes_;
  Count size_ = 0;
};

}  // namespace weft::mpi::io
