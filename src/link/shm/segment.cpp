#include "link/shm/segment.hpp"

namespace weft::link::shm {
namespace {

// A rank's first peers are its neighbours, which carry most of its traffic. The rest get short rings,
// so that an all-to-all on a large host stays cheap.
constexpr std::size_t long_rings = 16;
constexpr std::uint32_t long_ring_slots = 256;
constexpr std::uint32_t short_ring_slots = 32;

}  // namespace

Result<Segment> Segment::create() {
  auto memory = create_shared_memory("weft-shm", (1 + size_classes) * region_size);
  if (!memory) return Failure(memory.error());
  auto mapping = Mapping::of(*memory);
  if (!mapping) return Failure(mapping.error());
  return Segment(std::move(*memory), std::move(*mapping));
}

Segment::Segment(Fd memory, Mapping mapping) : memory_(std::move(memory)), mapping_(std::move(mapping)) {
  for (std::size_t size_class = 0; size_class < size_classes; ++size_class) {
    classes_[size_class].free.reserve(region_size / block_size(size_class));
  }
}

std::size_t Segment::rings_left() const noexcept {
  constexpr std::size_t room =
      region_size - sizeof(SegmentHeader) - long_rings * RingPlace{0, long_ring_slots}.size();
  constexpr std::size_t all_rings = long_rings + room / RingPlace{0, short_ring_slots}.size();
  return all_rings - rings_made_ + free_rings_.size();
}

RingPlace Segment::take_ring() {
  if (!free_rings_.empty()) {
    const RingPlace ring = free_rings_.back();
    free_rings_.pop_back();
    std::memset(mapping_.data() + ring.offset, 0, ring.size());
    return ring;
  }
  const RingPlace ring{rings_end_, rings_made_ < long_rings ? long_ring_slots : short_ring_slots};
  rings_end_ += ring.size();
  ++rings_made_;
  return ring;
}

Segment::Block Segment::take_new_block(std::size_t size_class, std::size_t limit) noexcept {
  std::size_t& used = classes_[size_class].used;
  if (used + block_size(size_class) > limit) return 0;
  const std::size_t start = (1 + size_class) * region_size + used;
  used += block_size(size_class);
  return static_cast<Block>(start + cache_line - aligned_header);
}

Segment::Block Segment::lend_block(std::size_t size_class) noexcept {
  std::size_t& lent = classes_[size_class].lent;
  if (lent >= region_size / 4) return 0;
  Block block = take_free_block(size_class);
  if (block == 0) block = take_new_block(size_class);
  if (block != 0) lent += block_size(size_class);
  return block;
}

void Segment::end_loan(Block block) noexcept {
  classes_[class_of(block)].lent -= block_size(class_of(block));
  return_block(block);
}

}  // namespace weft::link::shm
