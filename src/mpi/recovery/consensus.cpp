#include "mpi/recovery/consensus.hpp"

#include <algorithm>

namespace weft::mpi::recovery {

void Ballot::merge(const Ballot& other) noexcept {
  for (std::size_t side = 0; side < flags.size(); ++side) flags[side] &= other.flags[side];
  oldest_open = std::min(oldest_open, other.oldest_open);
  for (std::size_t member = 0; member < marks.size(); ++member) {
    const std::uint8_t theirs = other.marks[member];
    marks[member] = ((marks[member] | theirs) & failed) | (marks[member] & theirs & acknowledged);
  }
}

Consensus::Consensus(int self, Ballot own, Send send)
    : self_(self), send_(std::move(send)), members_(own.marks.size()), merged_(std::move(own)) {
  for (std::size_t member = 0; member < members_.size(); ++member)
    members_[member].is_dead = (merged_.marks[member] & Ballot::failed) != 0;
  members_[self_] = {.has_voted = true, .has_accepted = true};
  advance();
}

void Consensus::on_death(int member) {
  if (is_decided_ || member == self_) return;
  members_[member].is_dead = true;
  merged_.marks[member] |= Ballot::failed;
  advance();
}

void Consensus::on_word(int from, Word word, const Ballot& ballot) {
  if (is_decided_ || from < 0 || from >= std::ssize(members_) || ballot.marks.size() != members_.size())
    return;
  switch (word) {
    case Word::ballot:
      members_[from].has_voted = true;
      merged_.merge(ballot);
      break;
    case Word::proposal:
      // A dead leader's proposal may come after its successor's.
      if (from < result_from_) return;
      result_ = ballot;
      result_from_ = from;
      send_(from, Word::acceptance, ballot);
      break;
    case Word::acceptance:
      members_[from].has_accepted = true;
      break;
    case Word::decision:
      result_ = ballot;
      return decide();
  }
  advance();
}

bool Consensus::all_living(bool Member::* have) const noexcept {
  return std::ranges::all_of(members_, [&](const Member& member) { return member.is_dead || member.*have; });
}

void Consensus::advance() {
  const int leader =
      static_cast<int>(std::ranges::find(members_, false, &Member::is_dead) - members_.begin());
  if (leader == self_) {
    lead();
  } else if (followed_ != leader) {
    followed_ = leader;
    send_(leader, Word::ballot, merged_);
  }
}

void Consensus::lead() {
  if (result_from_ != self_) {
    if (result_from_ == nobody && !all_living(&Member::has_voted)) return;
    if (result_from_ == nobody) result_ = merged_;
    result_from_ = self_;
    for (int member = self_ + 1; member < std::ssize(members_); ++member) {
      if (!members_[member].is_dead) send_(member, Word::proposal, result_);
    }
  }
  if (all_living(&Member::has_accepted)) decide();
}

// A member may take us for the leader before we know that we are.
void Consensus::decide() {
  is_decided_ = true;
  for (int member = self_ + 1; member < std::ssize(members_); ++member) {
    if (!members_[member].is_dead && (result_from_ == self_ || members_[member].has_voted))
      send_(member, Word::decision, result_);
  }
}

}  // namespace weft::mpi::recovery
