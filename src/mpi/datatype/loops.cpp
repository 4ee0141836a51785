#include "mpi/datatype/loops.hpp"

#include <algorithm>

#include "mpi/datatype/definition.hpp"

namespace weft::mpi {
namespace {

/// Whether `count` steps of `stride` lead from `from` to `to`. The step after the last may overflow.
bool leads_to(Aint from, Count count, Aint stride, Aint to) noexcept {
  return from + __int128_t{count} * stride == to;
}

Loop element_of(const Datatype& type) noexcept {
  if (type.is_dense()) return {.offset = type.true_lower_bound(), .size = type.size()};
  return type.definition()->layout.element();
}

/// Collects a body's loops. It joins blocks that touch, and then equal passes that are evenly spaced, so a
/// regular pattern compiles to one loop however the program spelt it.
class Sequence {
 public:
  void append(Loop loop, Aint shift) {
    loop.offset += shift;
    if (loop.count == 1 && loop.body != nullptr && loop.body->loops.size() <= longest_inlined) {
      for (const Loop& inner : loop.body->loops) append(inner, loop.offset);
    } else if (open_.size != 0 && open_.is_one_block() && loop.is_one_block() &&
               open_.offset + open_.size == loop.offset) {
      open_.size += loop.size;
    } else {
      close();
      open_ = loop;
    }
  }

  [[nodiscard]] std::vector<Loop> finish() && {
    close();
    return std::move(loops_);
  }

 private:
  static constexpr std::size_t longest_inlined = 8;

  static bool extend(Loop& last, const Loop& next) noexcept {
    if (last.body != next.body || last.size != next.size) return false;
    Aint stride = last.stride;
    if (last.count == 1 && __builtin_sub_overflow(next.offset, last.offset, &stride)) return false;
    if (!leads_to(last.offset, last.count, stride, next.offset)) return false;
    if (next.count > 1 && next.stride != stride) return false;
    last.stride = stride;
    last.count += next.count;
    return true;
  }

  void close() {
    if (open_.size != 0 && (loops_.empty() || !extend(loops_.back(), open_))) loops_.push_back(open_);
  }

  std::vector<Loop> loops_;
  Loop open_;  ///< The last so far, which may still grow.
};

}  // namespace

void LoopLayout::compile(std::span<const Part> parts, Aint extent) {
  Sequence sequence;
  for (const Part& part : parts) {
    if (part.is_empty() || part.type->size() == 0) continue;
    const Loop block = repeat(element_of(*part.type), part.length, part.type->extent());
    sequence.append(repeat(block, part.blocks, part.stride), part.displacement);
  }
  std::vector<Loop> loops = std::move(sequence).finish();
  if (loops.empty()) return;
  element_ = loops.size() == 1 ? loops.front() : enclose(std::move(loops));
  message_ = repeat(element_, std::numeric_limits<Count>::max() / (element_.size * element_.count), extent);
}

Loop LoopLayout::repeat(Loop loop, Count count, Aint stride) {
  if (count == 1) return loop;
  if (loop.count > 1) {
    if (leads_to(0, loop.count, loop.stride, stride)) {
      loop.count *= count;
      return loop;
    }
    loop = enclose({loop});
  }
  if (loop.body == nullptr && stride == loop.size) {
    loop.size *= count;
  } else {
    loop.count = count;
    loop.stride = stride;
  }
  return loop;
}

Loop LoopLayout::enclose(std::vector<Loop> loops) {
  constexpr Count longest_column = 64;
  Count size = 0;
  Count blocks = 0;
  for (Loop& loop : loops) {
    loop.start = size;
    size += loop.size * loop.count;
    blocks += loop.count;
  }
  const bool is_record = blocks <= LoopBody::most_columns && std::ranges::all_of(loops, [](const Loop& loop) {
                           return loop.body == nullptr && loop.size <= longest_column;
                         });
  bodies_.push_front({std::move(loops), is_record});
  return {.size = size, .body = &bodies_.front()};
}

}  // namespace weft::mpi
