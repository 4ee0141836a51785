#include "mpi/collective/on_board.hpp"

#include <algorithm>

namespace weft::mpi::collective::on_board {
namespace {

// Up to this many bytes from all members together, each reduces everything itself and saves a meeting.
constexpr std::size_t most_reduced_by_each = 8 * kib;
// So much of a sheet stays in a core's own cache, beside the data that it comes from.
constexpr std::size_t warm_part = Board::sheet_size / 2;

// How much of [offset, offset + limit) lies inside [0, size).
std::size_t part_of(std::size_t size, std::size_t offset, std::size_t limit) noexcept {
  return offset < size ? std::min(size - offset, limit) : 0;
}

// Copies pieces into a result. If the members' results outgrow the cache, they would only push out what is
// still to be read.
class Collector {
 public:
  Collector(Board& board, std::size_t block_size) noexcept
      : board_(board),
        goes_past_cache_(block_size >= smallest_past_cache &&
                         block_size * board.size() * board.size() > last_cache_size()) {}

  void take(int member, const fabric::Buffer& block, std::size_t offset, Bytes piece) const noexcept {
    if (goes_past_cache_ && block.is_contiguous()) {
      fabric::copy_past_cache(block.base + offset, piece.data(), piece.size());
    } else if (member == board_.self()) {
      block.write(offset, piece);
    } else {
      board_.copier(member).get(block, offset, piece);
    }
  }

 private:
  static constexpr std::size_t smallest_past_cache = 4 * kib;

  Board& board_;
  bool goes_past_cache_;
};

// Combines a run of elements from every member, in the order of the Bracket.
class Fold {
 public:
  // The others' elements lie `start` bytes into their sheets, of which they use `used`.
  Fold(const Board& board, Kernel kernel, std::size_t element_size, std::size_t used,
       std::size_t start) noexcept
      : board_(board),
        bracket_(board.size()),
        kernel_(kernel),
        element_size_(element_size),
        used_(used),
        at_(start) {}

  // `out` may be `own`. It goes in blocks, so that partial results stay in the first cache.
  void into(std::byte* out, const std::byte* own, std::size_t size) noexcept {
    if (board_.size() == 2) {
      const std::byte* other = board_.sheet(1 - board_.self(), used_) + at_;
      board_.self() == 0 ? kernel_(own, other, out, size / element_size_)
                         : kernel_(other, own, out, size / element_size_);
      return;
    }
    const std::size_t block = Board::workspace_block / element_size_ * element_size_;
    for (std::size_t done = 0; done < size; done += block, at_ += block) {
      const std::size_t length = std::min(block, size - done);
      if (out == own) copy_bytes(board_.workspace(), own + done, length);
      own_ = out == own ? board_.workspace() : own + done;
      count_ = length / element_size_;
      subtree(0, bracket_.seats, out + done, board_.workspace() + Board::workspace_block);
    }
  }

 private:
  [[nodiscard]] const std::byte* source(int member) const noexcept {
    return member == board_.self() ? own_ : board_.sheet(member, used_) + at_;
  }

  // Returns where the result is: at `out`, unless it is one member's own value.
  const std::byte* subtree(int first_seat, int seats, std::byte* out, std::byte* spare) const noexcept {
    if (seats > 1) {
      const std::byte* left = subtree(first_seat, seats / 2, out, spare);
      const std::byte* right =
          subtree(first_seat + seats / 2, seats / 2, spare, spare + Board::workspace_block);
      kernel_(left, right, out, count_);
      return out;
    }
    const int member = bracket_.first_at(first_seat);
    if (!bracket_.is_paired(member)) return source(member);
    kernel_(source(member), source(member + 1), out, count_);
    return out;
  }

  const Board& board_;
  Bracket bracket_;
  Kernel kernel_;
  std::size_t element_size_;
  std::size_t used_;
  std::size_t at_;
  const std::byte* own_ = nullptr;
  std::size_t count_ = 0;
};

// Each round takes a sheet's warm part. A member reduces one share of it, so its own sheet has that share
// free, and carries the result of the round before.
void reduce_in_shares(Board& board, fabric::Entry& entry, Kernel kernel, const Data& in, std::byte* out) {
  const std::size_t size = in.size();
  const std::size_t element_size = in.type->size();
  const std::size_t unit = std::max(element_size, cache_line / element_size * element_size);
  const std::size_t even_share = (size / board.size() + unit) / unit * unit;
  const std::size_t share = std::min(even_share, warm_part / board.size() / unit * unit);
  const std::size_t round_size = share * board.size();
  const std::size_t own = share * board.self();

  for (std::size_t start = 0; start < size + round_size; start += round_size) {
    for (int member = 0; member < board.size(); ++member) {
      if (const std::size_t at = member * share; at != own && start + at < size)
        board.copier(member).put({board.next_sheet() + at, part_of(size, start + at, share)}, {in.base, size},
                                 start + at);
    }
    board.meet(entry, size);

    if (const std::size_t length = part_of(size, start + own, share)) {
      // A block copy replaces the lines that others have cached, where a kernel's stores would fetch them
      // first.
      std::byte* shared = board.next_sheet() + own;
      std::byte* result = out != nullptr ? out + start + own : shared;
      Fold(board, kernel, element_size, Board::sheet_size, own).into(result, in.base + start + own, length);
      if (result != shared) board.copier(board.self()).put({shared, length}, {result, length});
    }
    for (int member = 0; member < board.size() && start != 0 && out != nullptr; ++member) {
      const std::size_t at = start - round_size + member * share;
      if (member != board.self() && at < size) {
        board.copier(member).get({out, size}, at,
                                 {board.sheet(member) + member * share, part_of(size, at, share)});
      }
    }
  }
}

}  // namespace

void broadcast(Board& board, fabric::Entry& entry, const fabric::Buffer& data) {
  // The others read one piece while the root writes the next.
  const std::size_t piece = std::clamp(std::bit_floor(data.size / 4), 16 * kib, Board::largest_notice);
  std::size_t offset = 0;
  do {
    board.copier(board.self()).put(board.next_notice(entry, part_of(data.size, offset, piece)), data, offset);
    board.post(data.size);
  } while ((offset += piece) < data.size);
}

std::size_t hear_broadcast(Board& board, fabric::Entry& entry, const fabric::Buffer& data, int root) {
  for (std::size_t offset = 0;;) {
    const auto [text, size] = board.read_notice(entry, root);
    if (const std::size_t wanted = part_of(data.size, offset, text.size()))
      board.copier(root).get(data, offset, text.first(wanted));
    if ((offset += text.size()) >= size) return size;
  }
}

void all_gather(Board& board, fabric::Entry& entry, const fabric::Buffer& own, const Blocks& blocks,
                std::size_t longest) {
  const Collector collector(board, longest);
  const fabric::Buffer own_place = blocks[board.self()].buffer();
  for (std::size_t offset = 0; offset < longest; offset += warm_part) {
    const std::size_t length = part_of(own.size, offset, warm_part);
    board.copier(board.self()).put({board.next_sheet(longest), length}, own, offset);
    if (own.base != own_place.base)
      collector.take(board.self(), own_place, offset, {own.base + offset, length});
    board.meet(entry, longest);
    for (int member = 0; member < board.size(); ++member) {
      if (member == board.self()) continue;
      const fabric::Buffer block = blocks[member].buffer();
      collector.take(member, block, offset,
                     {board.sheet(member, longest), part_of(block.size, offset, warm_part)});
    }
  }
}

void all_to_all(Board& board, fabric::Entry& entry, const Blocks& send, const Blocks& receive) {
  const std::size_t size = std::min(send[0].size(), receive[0].size());
  const int others = board.size() - 1;
  // Among many, the shares are so short that fewer meetings gain more than the cache would.
  const std::size_t share = std::min({size, Board::sheet_size / board.size(), warm_part / 2});
  const std::size_t used = share * others;
  // A sheet has no share for its author, so that two members, who swap sheets, write where they have read.
  const auto place = [&](int from, int to) { return (to - from + (to < from ? others : -1)) * share; };
  const Collector collector(board, size);
  for (std::size_t offset = 0; offset < size; offset += share) {
    const std::size_t length = part_of(size, offset, share);
    for (int member = 0; member < board.size(); ++member) {
      if (member != board.self())
        board.copier(member).put({board.next_sheet(used) + place(board.self(), member), length},
                                 send[member].buffer(), offset);
    }
    board.meet(entry, size);
    for (int member = 0; member < board.size(); ++member) {
      if (member == board.self()) continue;
      collector.take(member, receive[member].buffer(), offset,
                     {board.sheet(member, used) + place(member, board.self()), length});
    }
  }
}

void reduce(Board& board, fabric::Entry& entry, Kernel kernel, const Data& in, const Data& out, int root) {
  const std::size_t size = in.size();
  const bool wants_result = root == everyone || root == board.self();
  if (size > cache_line && size * board.size() > most_reduced_by_each) {
    reduce_in_shares(board, entry, kernel, in, wants_result ? out.base : nullptr);
    return;
  }
  copy_bytes(board.next_sheet(size), in.base, size);
  board.meet(entry, size);
  if (wants_result) Fold(board, kernel, in.type->size(), size, 0).into(out.base, in.base, size);
}

}  // namespace weft::mpi::collective::on_board
