#include "mpi/recovery/consensus.hpp"

#include <gtest/gtest.h>

#include <algorithm>

#include "sim/dice.hpp"

namespace weft::mpi::recovery {
namespace {

using Word = Consensus::Word;

/// One agreement, in which everything happens in a random order: members start, messages arrive, members die
/// and some of what they have sent is lost, and each of the others learns of that.
class World {
 public:
  explicit World(std::uint64_t seed) : dice_(seed), members_(1 + dice_.below(6)) {
    for (int member = 0; member < size(); ++member) events_.push_back({Event::start, member});
  }

  void play() {
    const std::uint64_t mortality = dice_.one_of({0, 3, 10, 25});
    while (!events_.empty()) {
      if (dice_.percent(mortality))
        kill(dice_.percent(70) ? leader() : static_cast<int>(dice_.below(size())));
      if (events_.empty()) return;
      std::swap(events_[dice_.below(events_.size())], events_.back());
      const Event event = std::move(events_.back());
      events_.pop_back();
      if (!members_[event.to].is_dead) deliver(event);
    }
  }

  [[nodiscard]] testing::AssertionResult has_agreed() const {
    const Ballot* first = nullptr;
    for (int index = 0; index < size(); ++index) {
      const Member& member = members_[index];
      const Ballot* decision = member.consensus ? member.consensus->decision() : nullptr;
      if (decision == nullptr && !member.is_dead)
        return testing::AssertionFailure() << index << " waits for ever";
      if (first == nullptr) first = decision;
      if (decision != nullptr && *decision != *first)
        return testing::AssertionFailure() << index << " differs";
    }
    for (int index = 0; first != nullptr && index < size(); ++index) {
      const bool is_counted = (first->flags[0] & 1 << index) == 0;
      const bool is_marked = first->marks[index] == Ballot::failed;
      if (is_marked ? !members_[index].is_dead : !is_counted)
        return testing::AssertionFailure() << index << " is alive and marked, or neither marked nor counted";
    }
    return testing::AssertionSuccess();
  }

  [[nodiscard]] bool has_lost_a_member_that_had_decided() const {
    return std::ranges::any_of(members_, [](const Member& one) {
      return one.is_dead && one.consensus && one.consensus->decision();
    });
  }

 private:
  struct Event {
    enum Kind : std::uint8_t { start, word, death } kind;
    int to;
    int from = -1;
    Word said{};
    Ballot ballot;
  };
  struct Member {
    std::optional<Consensus> consensus;
    std::vector<Event> early;
    bool is_dead = false;
  };

  [[nodiscard]] int size() const { return static_cast<int>(members_.size()); }
  [[nodiscard]] int leader() const {
    return static_cast<int>(std::ranges::find(members_, false, &Member::is_dead) - members_.begin()) % size();
  }

  void kill(int victim) {
    if (std::exchange(members_[victim].is_dead, true)) return;
    std::erase_if(events_, [&](const Event& event) {
      return event.kind == Event::word && event.from == victim && dice_.percent(50);
    });
    for (int member = 0; member < size(); ++member) events_.push_back({Event::death, member, victim});
  }

  void start(int self) {
    Member& member = members_[self];
    Ballot own{
        .flags = {~(1 << self), -1}, .context = dice_.next(), .marks = std::vector<std::uint8_t>(size())};
    for (const Event& event : member.early) {
      if (event.kind == Event::death) own.marks[event.from] = Ballot::failed;
    }
    member.consensus.emplace(self, own, [this, self](int to, Word word, const Ballot& ballot) {
      events_.push_back({Event::word, to, self, word, ballot});
    });
    events_.insert(events_.end(), member.early.begin(), member.early.end());
  }

  void deliver(const Event& event) {
    Member& member = members_[event.to];
    if (event.kind == Event::start) {
      start(event.to);
    } else if (!member.consensus) {
      member.early.push_back(event);
    } else if (event.kind == Event::death) {
      member.consensus->on_death(event.from);
    } else if (const Ballot* decision = member.consensus->decision(); decision == nullptr) {
      member.consensus->on_word(event.from, event.said, event.ballot);
    } else if (event.said == Word::ballot || event.said == Word::proposal) {
      events_.push_back({Event::word, event.from, event.to, Word::decision, *decision});
    }
  }

  sim::Dice dice_;
  std::vector<Member> members_;
  std::vector<Event> events_;
};

TEST(Consensus, EverySurvivorDecidesAndAllWhoDecideAgreeWhoeverDiesWhen) {
  int hard_cases = 0;
  for (std::uint64_t seed = 1; seed <= 10'000; ++seed) {
    World world(seed);
    world.play();
    ASSERT_TRUE(world.has_agreed()) << "seed " << seed;
    hard_cases += world.has_lost_a_member_that_had_decided() ? 1 : 0;
  }
  EXPECT_GT(hard_cases, 300);
}

}  // namespace
}  // namespace weft::mpi::recovery
