#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <vector>

#include "base/shared_memory.hpp"
#include "fabric/progress/gate.hpp"
#include "fabric/shared_copy.hpp"
#include "mpi/collective/team.hpp"
#include "mpi/communicator/comm.hpp"

namespace weft::mpi::collective {

/// Memory that a communicator's ranks on one host all map. They use it in rounds: each writes its own
/// sheet, all meet, and each reads any sheet. A member has two sheets and uses them in turn, so one meeting
/// a round is enough: whoever has come to the next has finished reading.
///
/// One member can also post a notice, which the others read when they get there. Notices stay up until the
/// next meeting, and one is held when there is no room for more.
class Board : Pinned {
 public:
  static constexpr std::size_t sheet_size = 512 * kib;
  static constexpr std::size_t largest_notice = 128 * kib;

  struct Notice {
    Bytes text;
    std::size_t call_size;
  };

  [[nodiscard]] static std::size_t memory_size(int members) noexcept;
  /// Null if the system has none to spare. Collectives then go on with messages.
  [[nodiscard]] static std::unique_ptr<Board> map(const Fd& memory, const Comm& comm, const Team& host);
  ~Board();

  [[nodiscard]] int size() const noexcept { return host_.size; }
  [[nodiscard]] int self() const noexcept { return host_.self; }

  /// Our sheet for the coming meeting. All members say the same `used`: a few bytes ride with the flag.
  [[nodiscard]] std::byte* next_sheet(std::size_t used = sheet_size) const noexcept {
    return sheet_in(round_ + 1, self(), used);
  }
  /// Returns when all have come. Raises if one has ended, or if they do not all give the same `call_size`.
  void meet(fabric::Entry& entry, std::size_t call_size);
  /// What another member brought to the last meeting. Our own may be gone, and would be slow to read.
  [[nodiscard]] const std::byte* sheet(int member, std::size_t used = sheet_size) const noexcept {
    return sheet_in(round_, member, used);
  }

  /// Room for our notice. Fill it, and then post() it. Raises as meet() does.
  [[nodiscard]] MutableBytes next_notice(fabric::Entry& entry, std::size_t size);
  void post(std::size_t call_size);
  /// Waits for the next notice, which is `author`'s.
  [[nodiscard]] Notice read_notice(fabric::Entry& entry, int author);

  /// For long copies to and from a member, or with self(), to all. Some members are nearer than others.
  [[nodiscard]] fabric::SharedCopier& copier(int member) noexcept { return copiers_[member]; }

  /// This process's own memory, for partial results: a block for each level of a Bracket, and one more.
  static constexpr std::size_t workspace_block = 4 * kib;
  [[nodiscard]] std::byte* workspace() const noexcept { return workspace_.get(); }

 private:
  // Processors fetch cache lines in pairs.
  struct alignas(2 * cache_line) Flag {
    std::atomic<std::uint32_t> round;
    std::atomic<int> cpu;  // Where the member ran, if it had to share that.
    std::uint64_t call_size;
    std::array<std::byte, cache_line - 16> small_sheet;
  };
  struct alignas(2 * cache_line) Heading {
    std::atomic<std::uint64_t> number;
    std::uint32_t size;
    std::uint32_t collective;
    std::uint64_t call_size;
    std::array<std::byte, 2 * cache_line - 24> small_text;
  };
  struct Offsets;

  static constexpr std::size_t most_notices = 128;
  static constexpr std::size_t notice_space = 1 * mib;

  Board(Mapping mapping, const Comm& comm, const Team& host);

  // Two members swap places: a core that has just read a line often owns it, so writing there saves a trip.
  [[nodiscard]] std::size_t slot(std::uint32_t round, int member) const noexcept {
    return size() == 2 ? (round + member) % 2 : 2 * member + round % 2;
  }
  [[nodiscard]] Flag& flag(std::uint32_t round, int member) const noexcept {
    return flags_[slot(round, member)];
  }
  [[nodiscard]] std::byte* sheet_in(std::uint32_t round, int member, std::size_t used) const noexcept {
    return used <= sizeof(Flag::small_sheet) ? flag(round, member).small_sheet.data()
                                             : sheets_ + slot(round, member) * sheet_size;
  }
  void raise_any_end() const;
  template <class Next>
  void await(fabric::Entry& entry, const Next& next_awaited);
  [[nodiscard]] Duration time_worth_spinning(int cpu) const noexcept;
  [[nodiscard]] Heading& next_heading(fabric::Entry& entry);
  [[nodiscard]] MutableBytes place_text(Heading& heading, std::size_t size) noexcept;
  void wake_sleepers(int first, int end);
  [[noreturn]] void raise_disagreement(int member, std::uint64_t ours) const;

  Flag* flags_;
  std::byte* sheets_;
  std::atomic<std::uint32_t>* asleep_;  // By member.
  Heading* headings_;
  std::byte* texts_;
  std::uint32_t round_ = 0;
  std::uint64_t notices_ = 0;
  std::size_t notices_up_ = 0;
  std::size_t text_up_ = 0;
  std::vector<fabric::SharedCopier> copiers_;
  Team host_;
  const Comm& comm_;
  std::unique_ptr<std::byte[]> workspace_;
  Mapping mapping_;
};

}  // namespace weft::mpi::collective
