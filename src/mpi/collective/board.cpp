#include "mpi/collective/board.hpp"

#include <fmt/core.h>

#include "mpi/recovery/obstacle.hpp"

namespace weft::mpi::collective {
namespace {

// The kernel allows a process some 65,000 mappings, and they are the program's.
constexpr int most_boards = 1024;
constinit std::atomic<int> boards{0};

constexpr std::size_t round_up(std::size_t size, std::size_t unit) noexcept {
  return (size + unit - 1) / unit * unit;
}

}  // namespace

struct Board::Offsets {
  explicit Offsets(std::size_t members) noexcept
      : asleep(2 * members * sizeof(Flag)),
        sheets(round_up(asleep + members * sizeof(std::uint32_t), 4 * kib)),
        end(sheets + 2 * members * sheet_size) {}

  std::size_t asleep;
  std::size_t sheets;
  std::size_t end;
};

std::size_t Board::memory_size(int members) noexcept { return Offsets(members).end; }

std::unique_ptr<Board> Board::map(const Fd& memory, const Comm& comm, const Team& host) {
  if (boards >= most_boards) return nullptr;
  Result<Mapping> mapping = Mapping::of(memory);
  if (!mapping || mapping->size() < Offsets(host.size).end) return nullptr;
  return std::unique_ptr<Board>(new Board(std::move(*mapping), comm, host));
}

Board::Board(Mapping mapping, const Comm& comm, const Team& host)
    : flags_(mapping.at<Flag>(0)),
      sheets_(mapping.data() + Offsets(host.size).sheets),
      asleep_(mapping.at<std::atomic<std::uint32_t>>(Offsets(host.size).asleep)),
      copiers_(host.size),
      host_(host),
      comm_(comm),
      workspace_(std::make_unique_for_overwrite<std::byte[]>(
          (std::bit_width(static_cast<unsigned>(host.size)) + 1) * workspace_block)),
      mapping_(std::move(mapping)) {
  ++boards;
}

Board::~Board() { --boards; }

void Board::meet(fabric::Entry& entry, std::size_t call_size) {
  // A member that has left a collective halfway would be a round out of step.
  const auto ended = [&] { return obstacle_to(comm_); };
  if (ended() != fabric::no_peer) [[unlikely]]
    throw problem_with(ended());
  Flag& ours = flag(++round_, self());
  ours.call_size = call_size;
  ours.round.store(round_, std::memory_order_release);  // Whoever sees this sees the sheet.

  struct Attendance {
    bool operator()() const {
      // The acquire pairs with the release above.
      while (awaited < board.size() &&
             (awaited == board.self() ||
              board.flag(board.round_, awaited).round.load(std::memory_order_acquire) == board.round_)) {
        ++awaited;
      }
      return awaited == board.size() || obstacle_to(board.comm_) != fabric::no_peer;
    }
    void explain(fabric::Explanation& to) const {
      const Comm& comm = board.comm_;
      if (awaited == board.size()) return;
      to.needs_meeting({.context = comm.context_of(Channel::collectives),
                        .number = comm.blocking_collectives(),
                        .next = comm.peers()[board.host_.rank_of(awaited)]});
    }

    const Board& board;
    mutable int awaited = 0;
  } const attendance{*this};
  engine().wait(entry, attendance, &asleep_[self()]);
  if (attendance.awaited != size()) throw problem_with(ended());

  wake_sleepers();
  for (int member = 0; member < size(); ++member) {
    if (member != self() && flag(round_, member).call_size != call_size) [[unlikely]]
      raise_disagreement(member, call_size);
  }
}

// The members wake the leader, and the leader wakes them, since those are the connections that exist.
void Board::wake_sleepers() {
  for (int member = self() == 0 ? 1 : 0, end = self() == 0 ? size() : 1; member < end; ++member) {
    if (asleep_[member].load(std::memory_order_relaxed) != 0) [[unlikely]]
      engine().wake(comm_.peers()[host_.rank_of(member)]);
  }
}

void Board::raise_disagreement(int member, std::uint64_t ours) const {
  const std::uint64_t theirs = flag(round_, member).call_size;
  raise(theirs > ours ? ErrorClass::truncate : ErrorClass::count,
        fmt::format("count and datatype give {} bytes here, but {} on rank {}", ours, theirs,
                    host_.rank_of(member)));
}

}  // namespace weft::mpi::collective
