#include "mpi/datatype/loops.hpp"

#include <algorithm>
#include <numeric>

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

bool is_record(std::span<const Loop> leaves) noexcept {
  constexpr Count most_members = 16;
  constexpr Count longest_member = 64;
  Count members = 0;
  return std::ranges::all_of(leaves, [&](const Loop& leaf) {
    members += leaf.count;
    return members <= most_members && leaf.size <= longest_member;
  });
}

void tabulate_if_worthwhile(LoopBody& body, Count size) {
  constexpr Count entries_as_slow_as_a_loop = 12;
  Count unit = 0;
  for (const Loop& leaf : body.loops) {
    if (leaf.size != unit) unit = std::gcd(unit, leaf.size);
  }
  if (size / unit > entries_as_slow_as_a_loop * std::ssize(body.loops)) return;
  body.unit = unit;
  body.table.reserve(size / unit);
  for (const Loop& leaf : body.loops) {
    for (Count pass = 0; pass < leaf.count; ++pass) {
      for (Count byte = 0; byte < leaf.size; byte += unit)
        body.table.push_back(leaf.offset + pass * leaf.stride + byte);
    }
  }
}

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
  LoopBody& body = bodies_.emplace_front(LoopBody{std::move(loops)});
  Count size = 0;
  for (Loop& loop : body.loops) {
    loop.start = size;
    size += loop.size * loop.count;
  }
  if (std::ranges::none_of(body.loops, [](const Loop& loop) { return loop.body != nullptr; })) {
    body.is_record = is_record(body.loops);
    if (!body.is_record) tabulate_if_worthwhile(body, size);
  }
  return {.size = size, .body = &body};
}

}  // namespace weft::mpi
