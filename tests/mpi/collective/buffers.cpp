#include "mpi/collective/buffers.hpp"

#include <algorithm>
#include <numeric>

namespace weft::test {
namespace {

Shape make_shape(std::vector<int> offsets, int extent) {
  OwnedType placed;
  MPI_Type_create_indexed_block(static_cast<int>(offsets.size()), 1, offsets.data(), MPI_UINT64_T,
                                placed.out());
  MPI_Datatype type = MPI_DATATYPE_NULL;
  MPI_Type_create_resized(placed, 0, extent * MPI_Aint{sizeof(Word)}, &type);
  MPI_Type_commit(&type);
  return {type, std::move(offsets), extent};
}

}  // namespace

std::span<const Shape> shapes() {
  static const std::vector all{Shape{MPI_UINT64_T, {0}, 1}, make_shape({0}, 2),
                               make_shape({2}, 1),          make_shape({0, 1, 2}, 3),
                               make_shape({4, 1, 2}, 5),    make_shape({0, -2, -1}, 3)};
  return all;
}

BlockBuffer::BlockBuffer(std::vector<const Shape*> shapes, const std::vector<int>& lengths, Layout layout,
                         sim::Dice& dice)
    : shapes_(std::move(shapes)),
      starts_(lengths.size()),
      counts_(lengths.size()),
      displacements_(lengths.size()),
      types_(lengths.size()) {
  std::vector<int> order(lengths.size());
  std::iota(order.begin(), order.end(), 0);
  if (layout != Layout::in_order) dice.shuffle(order);

  int end = 0;
  for (const int block : order) {
    const Shape& shape = *shapes_[block];
    if (layout == Layout::displaced) end += static_cast<int>(dice.below(3)) * shape.extent;
    if (layout == Layout::displaced_in_bytes) end += 4;  // Some shapes reach two words beyond their bounds.
    starts_[block] = margin + end;
    counts_[block] = lengths[block] / static_cast<int>(shape.offsets.size());
    displacements_[block] =
        layout == Layout::displaced_in_bytes ? end * int{sizeof(Word)} : end / shape.extent;
    types_[block] = shape.type;
    end += counts_[block] * shape.extent;
  }
  memory_.assign(end + 2 * margin, filler);
}

void BlockBuffer::put(int block, const Words& words) {
  for (std::size_t index = 0; index < words.size(); ++index) {
    memory_[starts_[block] + shapes_[block]->place_of(index)] = words[index];
  }
}

void BlockBuffer::forget_after(int length) {
  const Shape& shape = *shapes_[0];
  for (std::size_t index = length; index < count() * shape.offsets.size(); ++index) {
    memory_[margin + shape.place_of(index)] = filler;
  }
}

testing::AssertionResult BlockBuffer::equals(const BlockBuffer& expected) const {
  const auto [ours, theirs] = std::ranges::mismatch(memory_, expected.memory_);
  if (ours == memory_.end()) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "word " << ours - memory_.begin() - std::ptrdiff_t{margin} << " of "
                                     << memory_.size() - 2 * margin << " is " << *ours << ", not " << *theirs;
}

}  // namespace weft::test
