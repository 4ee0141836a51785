#include "mpi/collective/board.hpp"

#include <fmt/core.h>
#include <sched.h>

#include "mpi/recovery/obstacle.hpp"

namespace weft::mpi::collective {
namespace {

// The kernel allows a process some 65,000 mappings, and they are the program's.
constexpr int most_boards = 1024;
constinit std::atomic<int> boards{0};

constexpr Duration context_switch = std::chrono::microseconds(2);

constexpr std::size_t round_up(std::size_t size, std::size_t unit) noexcept {
  return (size + unit - 1) / unit * unit;
}

}  // namespace

struct Board::Offsets {
  explicit Offsets(std::size_t members) noexcept
      : headings(2 * members * sizeof(Flag)),
        asleep(headings + most_notices * sizeof(Heading)),
        sheets(round_up(asleep + members * sizeof(std::uint32_t), 4 * kib)),
        texts(sheets + 2 * members * sheet_size),
        end(texts + notice_space) {}

  std::size_t headings;
  std::size_t asleep;
  std::size_t sheets;
  std::size_t texts;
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
      headings_(mapping.at<Heading>(Offsets(host.size).headings)),
      texts_(mapping.data() + Offsets(host.size).texts),
      copiers_(host.size),
      host_(host),
      comm_(comm),
      workspace_(std::make_unique_for_overwrite<std::byte[]>(
          (std::bit_width(static_cast<unsigned>(host.size)) + 1) * workspace_block)),
      mapping_(std::move(mapping)) {
  ++boards;
}

Board::~Board() { --boards; }

// A member that has left a collective halfway would be out of step.
inline void Board::raise_any_end() const {
  if (const fabric::PeerId ended = obstacle_to(comm_); ended != fabric::no_peer) [[unlikely]]
    throw problem_with(ended);
}

// `next_awaited()` is a member, or size() once the wait is over.
template <class Next>
void Board::await(fabric::Entry& entry, const Next& next_awaited) {
  struct Attendance {
    bool operator()() const {
      return (awaited = next_awaited()) == board.size() || obstacle_to(board.comm_) != fabric::no_peer;
    }
    void explain(fabric::Explanation& to) const {
      const Comm& comm = board.comm_;
      if (awaited == board.size()) return;
      to.needs_meeting({.context = comm.context_of(Channel::collectives),
                        .number = comm.blocking_collectives(),
                        .next = comm.peers()[board.host_.rank_of(awaited)]});
    }

    const Board& board;
    const Next& next_awaited;
    mutable int awaited = 0;
  } const attendance{*this, next_awaited};
  engine().wait(entry, attendance, &asleep_[self()]);
  if (attendance.awaited != size()) throw problem_with(obstacle_to(comm_));
}

// The last of a core's members to come would only yield to those that wait too, and get the core back after
// a switch for each. It spins for as long as that would take.
Duration Board::time_worth_spinning(int cpu) const noexcept {
  int sharers = 0;
  for (int member = 0; member < size(); ++member) {
    const bool has_come = flag(round_, member).round.load(std::memory_order_relaxed) == round_;
    if (flag(has_come ? round_ : round_ - 1, member).cpu.load(std::memory_order_relaxed) != cpu) continue;
    if (!has_come) return {};
    ++sharers;
  }
  return sharers > 1 ? sharers * context_switch : Duration{};
}

void Board::meet(fabric::Entry& entry, std::size_t call_size) {
  raise_any_end();
  const int cpu = engine().is_crowded() ? ::sched_getcpu() : -1;
  Flag& ours = flag(++round_, self());
  ours.call_size = call_size;
  ours.cpu.store(cpu, std::memory_order_relaxed);
  ours.round.store(round_, std::memory_order_release);  // Whoever sees this sees the sheet.

  int awaited = 0;
  const auto next_awaited = [&] {
    // The acquire pairs with the release above.
    while (awaited < size() &&
           (awaited == self() || flag(round_, awaited).round.load(std::memory_order_acquire) == round_)) {
      ++awaited;
    }
    return awaited;
  };
  if (const Duration patience = cpu >= 0 ? time_worth_spinning(cpu) : Duration{}; patience != Duration{}) {
    const Instant deadline = std::chrono::steady_clock::now() + patience;
    while (next_awaited() != size() && std::chrono::steady_clock::now() < deadline) cpu_relax();
  }
  await(entry, next_awaited);
  notices_up_ = text_up_ = 0;

  // The members wake the leader, and the leader wakes them, since those are the connections that exist.
  self() == 0 ? wake_sleepers(1, size()) : wake_sleepers(0, 1);
  for (int member = 0; member < size(); ++member) {
    if (member != self() && flag(round_, member).call_size != call_size) [[unlikely]]
      raise_disagreement(member, call_size);
  }
}

// Whether to meet does not depend on the coming notice's size, which only its author knows for sure.
Board::Heading& Board::next_heading(fabric::Entry& entry) {
  raise_any_end();
  if (notices_up_ == most_notices || text_up_ + largest_notice > notice_space) meet(entry, 0);
  ++notices_;
  return headings_[notices_up_++];
}

MutableBytes Board::place_text(Heading& heading, std::size_t size) noexcept {
  if (size <= heading.small_text.size()) return {heading.small_text.data(), size};
  return {texts_ + std::exchange(text_up_, text_up_ + round_up(size, 2 * cache_line)), size};
}

MutableBytes Board::next_notice(fabric::Entry& entry, std::size_t size) {
  Heading& heading = next_heading(entry);
  heading.size = static_cast<std::uint32_t>(size);
  return place_text(heading, size);
}

void Board::post(std::size_t call_size) {
  Heading& heading = headings_[notices_up_ - 1];
  heading.collective = static_cast<std::uint32_t>(comm_.blocking_collectives());
  heading.call_size = call_size;
  heading.number.store(notices_, std::memory_order_release);  // Whoever sees this sees the text.
  // This may have to connect to a sleeper. The leader could not wake it for us, since that may be computing.
  wake_sleepers(0, size());
}

Board::Notice Board::read_notice(fabric::Entry& entry, int author) {
  Heading& heading = next_heading(entry);
  await(entry, [&] { return heading.number.load(std::memory_order_acquire) == notices_ ? size() : author; });
  const Bytes text = place_text(heading, std::min<std::size_t>(heading.size, largest_notice));
  if (heading.collective != static_cast<std::uint32_t>(comm_.blocking_collectives())) [[unlikely]] {
    raise(ErrorClass::other,
          fmt::format("what rank {} has broadcast belongs to another call: the ranks' collectives differ in "
                      "their order, or some gave one a count of 0",
                      host_.rank_of(author)));
  }
  return {text, heading.call_size};
}

void Board::wake_sleepers(int first, int end) {
  for (int member = first; member < end; ++member) {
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
