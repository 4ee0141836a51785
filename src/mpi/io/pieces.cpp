#include "mpi/io/pieces.hpp"

#include <algorithm>

namespace weft::mpi::io {

Count cut_pieces(const View& view, Range range, Count window_start, Count window_size,
                 std::vector<Piece>& pieces) {
  Count size = 0;
  const auto add = [&](Count offset, Count length, Count stride, Count count) {
    pieces.push_back({static_cast<std::uint32_t>(offset), static_cast<std::uint32_t>(length),
                      static_cast<std::uint32_t>(count == 1 ? 0 : stride),
                      static_cast<std::uint32_t>(count)});
    size += length * count;
  };
  view.for_each_run(range, [&](const Run& run) {
    const Count offset = run.offset - window_start;
    const Count slack = window_size - offset - run.length;
    const Count whole = slack < 0 ? 0 : run.count == 1 ? 1 : std::min(run.count, slack / run.stride + 1);
    if (whole != 0) add(offset, run.length, run.stride, whole);
    if (whole == run.count) return true;
    if (const Count next = offset + whole * run.stride; next < window_size)
      add(next, window_size - next, 0, 1);
    return false;
  });
  return size;
}

void gather_pieces(std::span<const Piece> pieces, const std::byte* window, std::byte* to) noexcept {
  for (const Piece piece : pieces) {
    for (std::size_t block = 0; block < piece.count; ++block, to += piece.length) {
      copy_bytes(to, window + piece.offset + block * piece.stride, piece.length);
    }
  }
}

void scatter_pieces(std::span<const Piece> pieces, const std::byte* from, std::byte* window) noexcept {
  for (const Piece piece : pieces) {
    for (std::size_t block = 0; block < piece.count; ++block, from += piece.length) {
      copy_bytes(window + piece.offset + block * piece.stride, from, piece.length);
    }
  }
}

}  // namespace weft::mpi::io
