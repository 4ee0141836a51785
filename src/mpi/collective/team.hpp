#pragma once

#include <bit>
#include <span>

namespace weft::mpi::collective {

/// The ranks of a communicator that take part in one phase, in rank order. They are its members, from zero.
struct Team {
  int size;
  int self;                    ///< Negative if this rank is not a member.
  std::span<const int> ranks;  ///< Empty if the members are all of the group.
  bool is_remote = false;      ///< Whether that is an intercommunicator's other group.

  [[nodiscard]] bool includes_us() const noexcept { return self >= 0; }
  [[nodiscard]] int rank_of(int member) const noexcept { return ranks.empty() ? member : ranks[member]; }
  /// The member so many places after this one, round the ring. `places` is at least -size.
  [[nodiscard]] int after(int places) const noexcept { return (self + places + size) % size; }
};

/// In place of a root: every member gets the result.
inline constexpr int everyone = -1;

/// The one order in which every algorithm combines a team's values, so that the bits of a result depend on
/// neither its length nor the algorithm. The first members pair up until a power of two of seats is left,
/// and the seats are the leaves of a balanced tree:
///
///     members  0 1  2 3  4  5          ((0 1) (2 3)) (4 5)
///     seats     0    1   2  3
struct Bracket {
  explicit Bracket(int members) noexcept
      : seats(static_cast<int>(std::bit_floor(static_cast<unsigned>(members)))), pairs(members - seats) {}

  [[nodiscard]] bool is_paired(int member) const noexcept { return member < 2 * pairs; }
  [[nodiscard]] int seat_of(int member) const noexcept {
    return is_paired(member) ? member / 2 : member - pairs;
  }
  [[nodiscard]] int first_at(int seat) const noexcept { return seat < pairs ? 2 * seat : seat + pairs; }
  /// Who acts for a seat: the root for its own.
  [[nodiscard]] int holder_of(int seat, int root) const noexcept {
    return root != everyone && seat_of(root) == seat ? root : first_at(seat);
  }

  int seats;
  int pairs;
};

}  // namespace weft::mpi::collective
