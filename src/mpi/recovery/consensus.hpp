#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

namespace weft::mpi::recovery {

/// What one member brings to an agreement, or what all of them together come to.
struct Ballot {
  static constexpr std::uint8_t failed = 1;        ///< As some member knows.
  static constexpr std::uint8_t acknowledged = 2;  ///< By every member.

  void merge(const Ballot& other) noexcept;
  friend bool operator==(const Ballot&, const Ballot&) = default;

  std::array<std::int32_t, 2> flags{-1, -1};  ///< The bitwise AND of each side of an intercommunicator.
  std::uint64_t context = 0;                  ///< One member's offer, for a new communicator.
  std::uint64_t oldest_open = 0;    ///< Every member has the result of each agreement before that one.
  std::vector<std::uint8_t> marks;  ///< For each member.
};

/// One member's part in one agreement. All who decide, decide the same, even if they die just afterwards. Any
/// number may die at any step, as long as every survivor learns of each death and of no false one. Messages
/// may overtake each other, and those of the dead may be lost. No I/O happens here.
///
/// The lowest living member leads. It merges everybody's ballot, has everybody accept the result, and only
/// then declares it decided. So a new leader that has accepted a result proposes it again, since it may have
/// been decided; and one that has accepted none knows that none was.
///
/// After the decision, the owner must answer any `ballot` or `proposal` with it.
class Consensus {
 public:
  enum class Word : std::uint8_t { ballot, proposal, acceptance, decision };
  /// It must not call back.
  using Send = std::function<void(int to, Word word, const Ballot& ballot)>;

  /// Those whom `own` marks as failed are dead.
  Consensus(int self, Ballot own, Send send);

  void on_death(int member);
  void on_word(int from, Word word, const Ballot& ballot);

  /// Null until there is one.
  [[nodiscard]] const Ballot* decision() const noexcept { return is_decided_ ? &result_ : nullptr; }

 private:
  struct Member {
    bool is_dead = false;
    bool has_voted = false;
    bool has_accepted = false;
  };
  static constexpr int nobody = -1;

  [[nodiscard]] bool all_living(bool Member::* have) const noexcept;
  void advance();
  void lead();
  void decide();

  int self_;
  Send send_;
  std::vector<Member> members_;
  Ballot merged_;
  Ballot result_;
  int result_from_ = nobody;
  int followed_ = nobody;
  bool is_decided_ = false;
};

}  // namespace weft::mpi::recovery
