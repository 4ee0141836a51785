#pragma once

#include <forward_list>
#include <span>
#include <vector>

#include "fabric/buffer.hpp"
#include "mpi/common/constants.hpp"

namespace weft::mpi {

struct Part;
struct LoopBody;

/// `count` passes over memory, which start `stride` apart from `offset` on. Each pass gives `size` bytes of
/// the message: one block, or else what its body gives.
struct Loop {
  Aint offset = 0;
  Aint stride = 0;
  Count count = 1;
  Count size = 0;
  const LoopBody* body = nullptr;
  /// The bytes that the loops before it in the same body give, for seeking.
  Count start = 0;

  [[nodiscard]] bool is_one_block() const noexcept { return body == nullptr && count == 1; }
};

struct LoopBody {
  std::vector<Loop> loops;
  /// Whether it is a few short blocks, as a struct usually is. Many passes over such a body
  /// are copied a member at a time.
  bool is_record = false;
  /// If it is many short blocks in no pattern, as a mesh's boundary is: the offset of every `unit` bytes.
  /// Copying by this table takes no branch for each block.
  std::vector<Aint> table;
  Count unit = 0;
};

/// A type map compiled to loops. They take room in proportion to the constructor's arguments, not to the
/// data, since they point to the loops of the parts' types, which must outlive them.
class LoopLayout final : public fabric::Layout {
 public:
  /// The parts have been measured, so nothing overflows.
  void compile(std::span<const Part> parts, Aint extent);

  /// One element. It is one block whenever its data is contiguous and in order.
  [[nodiscard]] const Loop& element() const noexcept { return element_; }
  /// As many elements as any message can have.
  [[nodiscard]] const Loop& message() const noexcept { return message_; }

  void gather(const std::byte* base, std::size_t offset, MutableBytes to) const noexcept override;
  void scatter(std::byte* base, std::size_t offset, Bytes from) const noexcept override;

  LoopLayout() = default;
  LoopLayout(LoopLayout&&) = default;
  LoopLayout& operator=(LoopLayout&&) = default;

 private:
  [[nodiscard]] Loop repeat(Loop loop, Count count, Aint stride);
  [[nodiscard]] Loop enclose(std::vector<Loop> loops);

  Loop element_;
  Loop message_;
  std::forward_list<LoopBody> bodies_;
};

}  // namespace weft::mpi
