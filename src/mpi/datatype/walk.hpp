#pragma once

#include <algorithm>

#include "mpi/datatype/loops.hpp"

namespace weft::mpi {

template <class Visit>
bool walk(const Loop& loop, Aint origin, Count first, Count size, Visit& visit);

/// As walk(), within one pass, which is at `at`.
template <class Visit>
bool walk_pass(const Loop& loop, Aint at, Count first, Count size, Visit& visit) {
  if (loop.body == nullptr) return visit(Loop{.size = size}, at + first, 1);
  if constexpr (requires { &Visit::by_table; }) {
    if (!loop.body->table.empty()) return visit.by_table(*loop.body, at, first, size);
  }
  auto inner = std::ranges::upper_bound(loop.body->loops, first, {}, &Loop::start) - 1;
  for (first -= inner->start; size > 0; first = 0, ++inner) {
    const Count taken = std::min(size, inner->size * inner->count - first);
    if (!walk(*inner, at, first, taken, visit)) return false;
    size -= taken;
  }
  return true;
}

/// Cuts `size` of a loop's bytes, from byte `first` on, into whole passes of that loop and of those inside
/// it. For each group it calls `visit(loop, offset of the first pass, passes)`, and stops if that returns
/// false. Only the two ends are searched for, with a division and a binary search for each level.
template <class Visit>
bool walk(const Loop& loop, Aint origin, Count first, Count size, Visit& visit) {
  Count pass = 0;
  const auto at = [&] { return origin + loop.offset + pass * loop.stride; };
  if (first != 0) {
    pass = first / loop.size;
    if (const Count skipped = first % loop.size; skipped != 0) {
      const Count taken = std::min(size, loop.size - skipped);
      if (!walk_pass(loop, at(), skipped, taken, visit)) return false;
      size -= taken;
      ++pass;
    }
  }
  if (size >= loop.size) {
    const Count whole = size == loop.size * loop.count ? loop.count : size / loop.size;
    if (!visit(loop, at(), whole)) return false;
    size -= whole * loop.size;
    pass += whole;
  }
  return size == 0 || walk_pass(loop, at(), 0, size, visit);
}

}  // namespace weft::mpi
