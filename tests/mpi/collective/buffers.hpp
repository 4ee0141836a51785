#pragma once

#include <span>

#include "mpi/harness/harness.hpp"
#include "sim/dice.hpp"

// The reference model sees data as sequences of 64-bit words. These lay such sequences out in memory.
namespace weft::test {

using Word = std::uint64_t;
using Words = std::vector<Word>;

/// A datatype, and where it puts its words.
struct Shape {
  MPI_Datatype type;
  std::vector<int> offsets;
  int extent;

  /// Of the word at `index` in a sequence, from the start of the buffer.
  [[nodiscard]] std::size_t place_of(std::size_t index) const {
    return index / offsets.size() * extent + offsets[index % offsets.size()];
  }
};

/// The first is MPI_UINT64_T, and the first three have one word each. The others have three.
[[nodiscard]] std::span<const Shape> shapes();

/// A buffer of blocks. Its gaps and margins hold a filler, so a stray write shows.
class BlockBuffer {
 public:
  enum class Layout : std::uint8_t { in_order, displaced, displaced_in_bytes };

  /// `lengths` are in words, and each is a multiple of its shape's.
  BlockBuffer(std::vector<const Shape*> shapes, const std::vector<int>& lengths, Layout layout,
              sim::Dice& dice);

  void put(int block, const Words& words);
  /// The words beyond the first `length` of the only block may hold anything.
  void forget_after(int length);
  [[nodiscard]] testing::AssertionResult equals(const BlockBuffer& expected) const;

  [[nodiscard]] void* data() { return &memory_[margin]; }
  [[nodiscard]] int count() const { return counts_[0]; }
  [[nodiscard]] MPI_Datatype type() const { return types_[0]; }
  [[nodiscard]] const int* counts() const { return counts_.data(); }
  [[nodiscard]] const int* displacements() const { return displacements_.data(); }
  [[nodiscard]] const MPI_Datatype* types() const { return types_.data(); }

 private:
  static constexpr std::size_t margin = 8;
  static constexpr Word filler = 0xF111'F111'F111'F111;

  std::vector<const Shape*> shapes_;
  std::vector<std::size_t> starts_;
  std::vector<int> counts_;
  std::vector<int> displacements_;
  std::vector<MPI_Datatype> types_;
  Words memory_;
};

}  // namespace weft::test
