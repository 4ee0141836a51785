#pragma once

#include <array>

#include "link/shm/segment.hpp"

namespace weft::link::shm {

/// Blocks that go back and forth between one pair, as a ring's shuttle slot does. Each side lends a few from
/// its pool, for the life of the connection, and whoever has read a frame from one may write the next.
/// A stream soon leaves them all with its reader, and goes on with the pool's.
class ShuttleBlocks : Pinned {
 public:
  explicit ShuttleBlocks(Segment& segment) noexcept : segment_(segment) {}
  ~ShuttleBlocks() {
    for (SizeClass& blocks : classes_) {
      while (blocks.lent_count != 0) segment_.end_loan(blocks.lent[--blocks.lent_count]);
    }
  }

  /// The one that was read first, or else a new loan. The offset is zero if there is neither.
  [[nodiscard]] BlockPlace take(std::size_t size_class) noexcept {
    SizeClass& blocks = classes_[size_class];
    if (blocks.taken != blocks.kept) return blocks.held[blocks.taken++ % blocks.held.size()];
    const Segment::Block block = blocks.lent_count < most_lent ? segment_.lend_block(size_class) : 0;
    if (block != 0) blocks.lent[blocks.lent_count++] = block;
    return {block, Lender::writer};
  }

  /// Call it when done with the frame in `block`. False if the peer has lent more than it may.
  [[nodiscard]] bool keep(BlockPlace block, std::size_t size_class) noexcept {
    SizeClass& blocks = classes_[size_class];
    if (blocks.kept - blocks.taken == blocks.held.size()) return false;
    // Only a block that is said to be ours has been checked against our own segment.
    blocks.held[blocks.kept++ % blocks.held.size()] = {
        block.offset, block.lender == Lender::reader ? Lender::writer : Lender::reader};
    return true;
  }

 private:
  // The two sides' largest together fill half of a core's own cache.
  static constexpr std::size_t most_lent = 8;

  struct SizeClass {
    std::uint32_t kept = 0;
    std::uint32_t taken = 0;
    std::uint32_t lent_count = 0;
    std::array<BlockPlace, 2 * most_lent> held;
    std::array<Segment::Block, most_lent> lent;
  };

  Segment& segment_;
  std::array<SizeClass, Segment::size_classes> classes_;
};

}  // namespace weft::link::shm
