#include <algorithm>

#include "mpi/io/coverage.hpp"
#include "mpi/io/movement.hpp"

namespace weft::mpi::io {
namespace {

// Scattered memory goes through a buffer that stays in the cache.
constexpr Count staging_size = Count{1} << 20;

class Mover {
 public:
  Mover(const Movement& movement, Count& done) noexcept : movement_(movement), done_(done) {}

  void run() {
    const Range all = movement_.range;
    const fabric::Buffer& memory = movement_.memory;
    if (memory.is_contiguous()) {
      move(all, memory.base);
      return;
    }
    Scratch staging;
    for (bool goes_on = true; goes_on && done_ < all.size;) {
      const Count before = done_;
      const MutableBytes bytes = staging.take(std::min(all.size - before, staging_size));
      if (is_writing()) memory.read(before, bytes);
      const auto failure =
          failure_of([&] { goes_on = move({all.first + before, std::ssize(bytes)}, bytes.data()); });
      if (!is_writing()) memory.write(before, bytes.first(done_ - before));
      if (failure) throw Problem(*failure);
    }
  }

 private:
  [[nodiscard]] bool is_writing() const noexcept { return movement_.direction == Direction::write; }

  // These return false at the end of the file.
  bool move(Range range, std::byte* bytes) {
    return may_sieve(range) ? sieve(range, bytes) : move_blocks(range, bytes);
  }

  bool move_blocks(Range range, std::byte* bytes) {
    // Blocks that touch, as those of neighbouring tiles may, take one call.
    Count start = 0;
    Count size = 0;
    const auto flush = [&] {
      const MutableBytes block(std::exchange(bytes, bytes + size), size);
      if (!is_writing()) return movement_.storage.read(start, block, done_);
      movement_.storage.write(start, block, done_);
      return true;
    };
    const Count visited = movement_.view.for_each_run(range, [&](const Run& run) {
      for (Count block = 0; block < run.count; ++block) {
        if (const Count offset = run.offset + block * run.stride; offset != start + size) {
          if (!flush()) return false;
          start = offset;
          size = 0;
        }
        size += run.length;
      }
      return true;
    });
    return visited == range.size && flush();
  }

  [[nodiscard]] bool may_sieve(Range range) const noexcept {
    if (is_writing() || movement_.hints.sieves_reads == Hints::Choice::disable) return false;
    const bool has_short_blocks = movement_.view.usual_block() < negligible_hole;
    return (has_short_blocks || movement_.hints.sieves_reads == Hints::Choice::enable) &&
           movement_.storage.is_regular() && movement_.view.ascends(range);
  }

  bool sieve(Range range, std::byte* bytes) {
    const View& view = movement_.view;
    while (range.size != 0) {
      const Count start = view.offset_of(range.first);
      pieces_.clear();
      const Range part{range.first, cut_pieces(view, range, start, movement_.hints.sieve_size, pieces_)};
      if (!(is_worth_sieving(part.size) ? read_window(part, start, bytes) : move_blocks(part, bytes)))
        return false;
      bytes += part.size;
      range = range.after(part.size);
    }
    return true;
  }

  [[nodiscard]] bool is_worth_sieving(Count size) const noexcept {
    Count blocks = 0;
    for (const Piece& piece : pieces_) blocks += piece.count;
    const bool has_short_holes = pieces_.back().end() - size < (blocks - 1) * negligible_hole;
    return has_short_holes || movement_.hints.sieves_reads == Hints::Choice::enable;
  }

  bool read_window(Range part, Count start, std::byte* to) {
    const MutableBytes window = window_.take(pieces_.back().end());
    Count present = 0;
    const bool is_whole = movement_.storage.read(start, window, present);
    if (!is_whole) {
      pieces_.clear();
      part.size = cut_pieces(movement_.view, part, start, present, pieces_);
    }
    gather_pieces(pieces_, window.data(), to);
    done_ += part.size;
    return is_whole;
  }

  const Movement& movement_;
  Count& done_;
  std::vector<Piece> pieces_;
  Scratch window_;
};

}  // namespace

Outcome move_independently(const Movement& movement) {
  Outcome outcome;
  outcome.failure = failure_of([&] { Mover(movement, outcome.size).run(); });
  return outcome;
}

}  // namespace weft::mpi::io
