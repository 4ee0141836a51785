// The file is cut into windows, which are dealt to the aggregators in turn. In a round each aggregator has
// one window. Every rank tells it which pieces of that it accesses, and the data follows in one exchange.

#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "mpi/collective/collectives.hpp"
#include "mpi/collective/unanimity.hpp"
#include "mpi/io/coverage.hpp"
#include "mpi/io/movement.hpp"

namespace weft::mpi::io {
namespace {

// From this length on, a system call for each block costs less than sending it to an aggregator.
constexpr Count long_block = Count{32} << 10;
constexpr Count nowhere = std::numeric_limits<Count>::max();
constexpr Count stop = -1;

/// What a rank tells all others at the start. The first rank's hints hold.
struct Card {
  Count start = nowhere;
  Count end = 0;
  Count size = 0;
  Count blocks = 0;
  Count window_size = 0;
  Count aggregators = 0;
  Hints::Choice choice{};
  bool can_take_part = false;
  std::array<std::byte, 6> padding{};
};

bool is_worth_it(std::vector<Card>& cards) {
  const Hints::Choice choice = cards.front().choice;
  if (choice == Hints::Choice::disable || !std::ranges::all_of(cards, &Card::can_take_part)) return false;
  std::ranges::sort(cards, {}, &Card::start);
  if (choice == Hints::Choice::enable) return true;
  bool are_interleaved = false;
  Count end = 0;
  double size = 0;
  double blocks = 0;
  for (const Card& card : cards) {
    are_interleaved |= card.start < end;
    end = std::max(end, card.end);
    size += static_cast<double>(card.size);
    blocks += static_cast<double>(card.blocks);
  }
  // Ranks that all read the same bytes would only make the aggregators hold a copy for each.
  const bool mostly_repeat = size > 4 * static_cast<double>(end - cards.front().start);
  return are_interleaved && !mostly_repeat && size < blocks * long_block;
}

/// What a rank tells each other at the start of a round.
struct Header {
  Count piece_bytes = 0;
  Count data_bytes = 0;
  /// The offset of its first byte after this round, or `nowhere`, or `stop` after a failure.
  Count next = 0;
};

/// Bytes for, or from, each rank in a round. A rank's own stay where they are, so they are not sent.
class Shares {
 public:
  explicit Shares(const Comm& comm) : self_(comm.rank()), sizes_(comm.size()), starts_(comm.size()) {}

  void clear() noexcept { total_ = 0; }
  void append(int rank, Count size) noexcept {
    starts_[rank] = std::exchange(total_, total_ + size);
    (rank == self_ ? own_size_ : sizes_[rank]) = size;
  }

  [[nodiscard]] Count total() const noexcept { return total_; }
  [[nodiscard]] Count start_of(int rank) const noexcept { return starts_[rank]; }
  [[nodiscard]] Count size_of(int rank) const noexcept { return rank == self_ ? own_size_ : sizes_[rank]; }
  [[nodiscard]] Blocks in(void* memory) const noexcept {
    return {static_cast<std::byte*>(memory), Numbers(sizes_.data(), sizes_.size()),
            Numbers(starts_.data(), starts_.size()), Datatype::byte()};
  }

 private:
  int self_;
  std::vector<Count> sizes_;
  std::vector<Count> starts_;
  Count own_size_ = 0;
  Count total_ = 0;
};

class Exchange {
 public:
  Exchange(const Movement& movement, Comm& comm, std::span<const int> aggregators, Count window_size)
      : movement_(movement),
        comm_(comm),
        aggregators_(aggregators),
        window_size_(window_size),
        turn_(std::ranges::find(aggregators, comm.rank()) - aggregators.begin()),
        told_(comm.size()),
        heard_(comm.size()) {}

  Outcome run(Count first_offset) {
    // An aggregator keeps its windows from call to call, and with them a parallel file system's locks.
    const Count round_size = window_size_ * std::ssize(aggregators_);
    for (Count next = first_offset; next != nowhere;) {
      const Count round_start = next - next % round_size;
      const Count before = planned_;
      attempt(round_start, [&] { plan(round_start); });
      next = swap_headers();
      if (next == stop || !all_make_room(round_start)) break;
      swap_pieces();
      const Count window_start = round_start + turn_ * window_size_;
      movement_.direction == Direction::write ? write(before, window_start) : read(before, window_start);
    }
    keep_least(comm_, {&failed_at_, 1});
    return {movement_.view.size_before(movement_.range, failed_at_), std::move(failure_)};
  }

 private:
  /// The other ranks wait for this one's part in the exchange, so it must go on until they hear of a failure.
  void attempt(Count round_start, FunctionRef<void()> step) {
    if (failure_) return;
    failure_ = failure_of(step);
    if (failure_) failed_at_ = round_start;
  }

  void plan(Count window_start) {
    own_pieces_.clear();
    piece_requests_.clear();
    requests_.clear();
    for (const int aggregator : aggregators_) {
      const std::size_t before = own_pieces_.size();
      const Count size = cut_pieces(movement_.view, movement_.range.after(planned_), window_start,
                                    window_size_, own_pieces_);
      told_[aggregator] = {static_cast<Count>((own_pieces_.size() - before) * sizeof(Piece)), size};
      piece_requests_.append(aggregator, told_[aggregator].piece_bytes);
      requests_.append(aggregator, size);
      planned_ += size;
      window_start += window_size_;
    }
  }

  /// Returns where the next round is, so that the stretches which no rank touches cost nothing.
  Count swap_headers() {
    const Range rest = movement_.range.after(planned_);
    Count next = rest.size == 0 ? nowhere : movement_.view.offset_of(rest.first);
    for (Header& header : told_) header.next = failure_ ? stop : next;
    all_to_all(Blocks(Data::of_bytes(told_.data(), sizeof(Header))),
               Blocks(Data::of_bytes(heard_.data(), sizeof(Header))), comm_);
    piece_duties_.clear();
    duties_.clear();
    for (int rank = 0; rank < comm_.size(); ++rank) {
      piece_duties_.append(rank, heard_[rank].piece_bytes);
      duties_.append(rank, heard_[rank].data_bytes);
      next = std::min(next, heard_[rank].next);
    }
    return next;
  }

  /// Takes the round's buffers while a rank that cannot get them can still stop the others.
  bool all_make_room(Count round_start) {
    attempt(round_start, [&] {
      pieces_.resize(piece_duties_.total() / sizeof(Piece));
      if (!movement_.memory.is_contiguous()) std::ignore = staging_.take(requests_.total());
      std::ignore = others_.take(duties_.total());
      if (!pieces_.empty()) std::ignore = window_.take(window_size_);
    });
    Count has_room = failure_ ? 0 : 1;
    keep_least(comm_, {&has_room, 1});
    return has_room != 0;
  }

  void swap_pieces() {
    all_to_all(piece_requests_.in(own_pieces_.data()), piece_duties_.in(pieces_.data()), comm_);
    const int self = comm_.rank();
    std::ranges::copy(share_of(self, piece_requests_, own_pieces_),
                      share_of(self, piece_duties_, pieces_).begin());
  }

  [[nodiscard]] static std::span<Piece> share_of(int rank, const Shares& shares,
                                                 std::span<Piece> all) noexcept {
    return all.subspan(shares.start_of(rank) / sizeof(Piece), shares.size_of(rank) / sizeof(Piece));
  }

  /// This round's part of our own data, which is the program's memory itself if that is contiguous.
  [[nodiscard]] MutableBytes own_data(Count before) {
    if (!movement_.memory.is_contiguous()) return staging_.take(requests_.total());
    return {movement_.memory.base + before, static_cast<std::size_t>(requests_.total())};
  }

  [[nodiscard]] std::byte* data_of(int rank, MutableBytes own, MutableBytes others) const noexcept {
    return rank == comm_.rank() ? own.data() + requests_.start_of(rank)
                                : others.data() + duties_.start_of(rank);
  }

  void write(Count before, Count window_start) {
    const MutableBytes own = own_data(before);
    if (!movement_.memory.is_contiguous()) movement_.memory.read(before, own);
    const MutableBytes others = others_.take(duties_.total());
    all_to_all(requests_.in(own.data()), duties_.in(others.data()), comm_);
    if (pieces_.empty()) return;
    const MutableBytes window = window_.take(window_size_);
    for (int rank = 0; rank < comm_.size(); ++rank) {
      scatter_pieces(share_of(rank, piece_duties_, pieces_), data_of(rank, own, others), window.data());
    }
    access_stretches(0, window_start, [&](Count offset, Count size, Count& reached) {
      movement_.storage.write(window_start + offset, window.subspan(offset, size), reached);
    });
  }

  void read(Count before, Count window_start) {
    const MutableBytes own = own_data(before);
    const MutableBytes others = others_.take(duties_.total());
    if (!pieces_.empty()) {
      const MutableBytes window = window_.take(window_size_);
      access_stretches(negligible_hole, window_start, [&](Count offset, Count size, Count& reached) {
        if (movement_.storage.read(window_start + offset, window.subspan(offset, size), reached)) return;
        raise(ErrorClass::io, fmt::format("'{}' became shorter while it was read", movement_.storage.name()));
      });
      for (int rank = 0; rank < comm_.size(); ++rank) {
        gather_pieces(share_of(rank, piece_duties_, pieces_), window.data(), data_of(rank, own, others));
      }
    }
    all_to_all(duties_.in(others.data()), requests_.in(own.data()), comm_);
    if (!movement_.memory.is_contiguous()) movement_.memory.write(before, own);
  }

  void access_stretches(Count hole, Count window_start,
                        FunctionRef<void(Count offset, Count size, Count& reached)> access) {
    Count reached = window_start;
    failure_ = failure_of([&] {
      coverage_.assign(pieces_);
      coverage_.for_each_stretch(hole, [&](Count offset, Count size) {
        reached = window_start + offset;
        access(offset, size, reached);
      });
    });
    if (failure_) failed_at_ = reached;
  }

  const Movement& movement_;
  Comm& comm_;
  std::span<const int> aggregators_;
  Count window_size_;
  Count turn_;  // Among the aggregators.
  std::vector<Header> told_;
  std::vector<Header> heard_;

  // What this rank asks of the aggregators.
  Count planned_ = 0;
  std::vector<Piece> own_pieces_;
  Shares piece_requests_{comm_};
  Shares requests_{comm_};
  Scratch staging_;

  // What is asked of it.
  std::vector<Piece> pieces_;
  Shares piece_duties_{comm_};
  Shares duties_{comm_};
  Coverage coverage_;
  Scratch others_;
  Scratch window_;
  std::optional<Problem> failure_;
  Count failed_at_ = nowhere;
};

/// Also cuts a read off at the end of the file, so that the aggregators need not tell of that.
Card introduce(Movement& movement) {
  const bool is_writing = movement.direction == Direction::write;
  const View& view = movement.view;
  Range& range = movement.range;
  Card card{.window_size = movement.hints.window_size,
            .aggregators = movement.hints.aggregators,
            .choice = is_writing ? movement.hints.buffers_writes : movement.hints.buffers_reads};
  if (!movement.storage.is_regular() || !view.ascends(range)) return card;
  if (!is_writing && failure_of([&] { range.size = view.size_before(range, movement.storage.size()); }))
    return card;
  card.can_take_part = true;
  if (range.size == 0) return card;
  card.start = view.offset_of(range.first);
  card.end = view.offset_of(range.end() - 1) + 1;
  card.size = range.size;
  card.blocks = std::max<Count>(range.size / view.usual_block(), 1);
  return card;
}

}  // namespace

std::optional<Outcome> move_in_two_phases(const Movement& movement, Comm& comm,
                                          std::span<const int> aggregators) {
  Movement present = movement;
  const Card own = introduce(present);
  std::vector<Card> cards(comm.size());
  all_gather(Data::of_bytes(&own, sizeof own), Blocks(Data::of_bytes(cards.data(), sizeof own)), comm);
  const Card first = cards.front();
  if (!is_worth_it(cards)) return std::nullopt;
  return Exchange(present, comm, aggregators.first(first.aggregators), first.window_size)
      .run(std::ranges::min(cards, {}, &Card::start).start);
}

}  // namespace weft::mpi::io
