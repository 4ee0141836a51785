#include "mpi/io/coverage.hpp"

#include <algorithm>
#include <bit>

namespace weft::mpi::io {
namespace {

constexpr std::size_t word_bits = 64;
constexpr std::uint64_t all_bits = ~std::uint64_t{0};

void set_bits(std::uint64_t* words, std::size_t first, std::size_t count) noexcept {
  const std::size_t last = first + count - 1;
  const std::uint64_t from_first = all_bits << first % word_bits;
  const std::uint64_t up_to_last = all_bits >> (word_bits - 1 - last % word_bits);
  if (first / word_bits == last / word_bits) {
    words[first / word_bits] |= from_first & up_to_last;
    return;
  }
  words[first / word_bits] |= from_first;
  std::fill(words + first / word_bits + 1, words + last / word_bits, all_bits);
  words[last / word_bits] |= up_to_last;
}

}  // namespace

void Coverage::assign(std::span<const Piece> pieces) {
  std::uint32_t numbers = 0;
  std::size_t end = 0;
  for (const Piece& piece : pieces) {
    numbers |= piece.offset | piece.length | piece.stride;
    end = std::max<std::size_t>(end, piece.end());
  }
  const int shift = unit_shift_ = std::countr_zero(numbers);
  words_.assign((end >> shift) / word_bits + 1, 0);
  for (const Piece piece : pieces) {
    for (std::size_t block = 0; block < piece.count; ++block) {
      set_bits(words_.data(), (piece.offset + block * piece.stride) >> shift, piece.length >> shift);
    }
  }
}

std::size_t Coverage::find(std::size_t unit, bool is_covered) const noexcept {
  std::uint64_t allowed = all_bits << unit % word_bits;
  for (std::size_t index = unit / word_bits; index < words_.size(); ++index, allowed = all_bits) {
    const std::uint64_t matches = (is_covered ? words_[index] : ~words_[index]) & allowed;
    if (matches != 0) return index * word_bits + std::countr_zero(matches);
  }
  return words_.size() * word_bits;
}

void Coverage::for_each_stretch(Count hole, FunctionRef<void(Count offset, Count size)> visit) const {
  const std::size_t units = words_.size() * word_bits;
  const auto bytes = [&](std::size_t count) { return static_cast<Count>(count << unit_shift_); };
  for (std::size_t next = find(0, true); next != units;) {
    const std::size_t start = next;
    std::size_t end = 0;
    do {
      end = find(next, false);
      next = find(end, true);
    } while (next != units && bytes(next - end) <= hole);
    visit(bytes(start), bytes(end - start));
  }
}

}  // namespace weft::mpi::io
