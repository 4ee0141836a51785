#pragma once

#include <bit>
#include <optional>
#include <vector>

#include "base/shared_memory.hpp"
#include "link/link.hpp"
#include "link/shm/layout.hpp"

namespace weft::link::shm {

/// An engine's own segment, and the allocation of its rings and blocks.
class Segment {
 public:
  /// A frame's offset in the segment. Zero is no block.
  using Block = std::uint32_t;

  static constexpr std::size_t smallest_payload = 256;
  static constexpr std::size_t size_classes = 8;
  static constexpr std::size_t max_frame = aligned_header + (smallest_payload << (size_classes - 1));

  [[nodiscard]] static Result<Segment> create();

  [[nodiscard]] const Fd& memory() const noexcept { return memory_; }
  [[nodiscard]] const Mapping& mapping() const noexcept { return mapping_; }
  [[nodiscard]] SegmentHeader& header() const noexcept { return *mapping_.at<SegmentHeader>(0); }

  [[nodiscard]] std::size_t rings_left() const noexcept;
  /// Only if one is left. The ring is zeroed.
  [[nodiscard]] RingPlace take_ring();
  void return_ring(RingPlace ring) { free_rings_.push_back(ring); }

  [[nodiscard]] static std::size_t class_for(std::size_t frame_size) noexcept {
    return std::bit_width((frame_size - aligned_header - 1) / smallest_payload);
  }
  [[nodiscard]] static std::size_t class_of(Block block) noexcept { return block / region_size - 1; }
  /// The longest frame of a class.
  [[nodiscard]] static std::size_t room_in(std::size_t size_class) noexcept {
    return aligned_header + (smallest_payload << size_class);
  }
  [[nodiscard]] static std::size_t block_size(std::size_t size_class) noexcept {
    return cache_line + (smallest_payload << size_class);
  }

  [[nodiscard]] Block take_free_block(std::size_t size_class) noexcept {
    std::vector<Block>& free = classes_[size_class].free;
    if (free.empty()) return 0;
    const Block block = free.back();
    free.pop_back();
    return block;
  }
  /// Loans do not count.
  [[nodiscard]] bool is_half_free(std::size_t size_class) const noexcept {
    const SizeClass& blocks = classes_[size_class];
    return blocks.used - blocks.lent - blocks.free.size() * block_size(size_class) <=
           (region_size - blocks.lent) / 2;
  }
  /// What take_free_block() would give.
  [[nodiscard]] Block next_free_block(std::size_t size_class) const noexcept {
    const std::vector<Block>& free = classes_[size_class].free;
    return free.empty() ? 0 : free.back();
  }
  /// A block that has never been used, unless the class has already grown to `limit` bytes.
  [[nodiscard]] Block take_new_block(std::size_t size_class, std::size_t limit = region_size) noexcept;
  /// A small block is used again while it is warm. The largest take turns, since a long stream between
  /// distant cores is faster if the reader has long been done with them.
  void return_block(Block block) noexcept {
    std::vector<Block>& free = classes_[class_of(block)].free;
    free.insert(class_of(block) == size_classes - 1 ? free.begin() : free.end(), block);
  }

  /// Takes a block out of the pool for long, unless too many of its class are out already.
  [[nodiscard]] Block lend_block(std::size_t size_class) noexcept;
  void end_loan(Block block) noexcept;

 private:
  // The first region has the header and the rings, and each size class has one of the others.
  static constexpr std::size_t region_size = 2 * mib;

  struct SizeClass {
    std::vector<Block> free;  // With room for every block, so that returning one never allocates.
    std::size_t used = 0;
    std::size_t lent = 0;
  };

  Segment(Fd memory, Mapping mapping);

  Fd memory_;
  Mapping mapping_;
  std::array<SizeClass, size_classes> classes_;
  std::vector<RingPlace> free_rings_;
  std::size_t rings_made_ = 0;
  std::uint32_t rings_end_ = sizeof(SegmentHeader);
};

}  // namespace weft::link::shm
