// The watch and the report, on pictures that no small job would give.

#include <gmock/gmock.h>

#include "bootstrap/inspection/deadlock_watch.hpp"
#include "bootstrap/inspection/report.hpp"

namespace weft::bootstrap {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

Portraits ring_of(int size) {
  Portraits ranks;
  for (int rank = 0; rank < size; ++rank) {
    const Need need{.kind = Need::Kind::message, .peer = (rank + 1) % size, .tag = 1};
    ranks.push_back(
        {.rank = rank,
         .state = Portrait::State::waiting,
         .waits = {{.call = "MPI_Recv", .length = 5s, .needs = {need}, .awaits_only_the_job = true}},
         .links = {{"tcp", "a reason", Ranks(need.peer)}}});
  }
  return ranks;
}

DeadlockWatch::News take_step(DeadlockWatch& watch, const Portraits& ranks) {
  const int asked = watch.next_step().rank;
  return watch.hear(asked == any_rank ? ranks : Portraits{ranks.at(asked)});
}

TEST(DeadlockWatch, ReportsOnceAndWellWithinTenSeconds) {
  DeadlockWatch watch;
  Duration taken = DeadlockWatch::shortest_deadlock;
  std::vector<Depth> depths;
  do {
    taken += watch.next_step().after;
    depths.push_back(watch.next_step().depth);
  } while (take_step(watch, ring_of(3)) != DeadlockWatch::News::deadlock && depths.size() < 10);
  EXPECT_EQ(depths, (std::vector{Depth::pulse, Depth::pulse, Depth::sounding, Depth::full}));
  EXPECT_LT(taken, 5s);
  for (int step = 0; step < 10; ++step) EXPECT_EQ(take_step(watch, ring_of(3)), DeadlockWatch::News::none);
  EXPECT_EQ(watch.verdict(), Deadlock::certain);
}

TEST(DeadlockWatch, StartsOverAtAnySignOfLifeAndThenAsksOnlyThatRank) {
  const std::vector<void (*)(Portrait&)> signs{
      [](Portrait& rank) { rank.state = Portrait::State::running; },
      [](Portrait& rank) { rank.state = Portrait::State::stopped; },
      [](Portrait& rank) { rank.state = Portrait::State::silent; },
      [](Portrait& rank) { rank.has_traffic_under_way = true; },
      [](Portrait& rank) { rank.waits[0].awaits_only_the_job = false; },
      [](Portrait& rank) { rank.waits[0].length = 1s; },
      [](Portrait& rank) { ++rank.mark; }};
  for (const auto sign : signs) {
    for (const int quiet_steps : {2, 3}) {
      DeadlockWatch watch;
      Portraits ranks = ring_of(3);
      for (int step = 0; step < quiet_steps; ++step) std::ignore = take_step(watch, ranks);
      sign(ranks[2]);
      EXPECT_EQ(take_step(watch, ranks), DeadlockWatch::News::none);
      EXPECT_EQ(watch.next_step().rank, 2);
    }
  }
}

TEST(DeadlockWatch, RemembersAThreadThatHasEndedMeanwhile) {
  DeadlockWatch watch;
  Portraits ranks = ring_of(3);
  ranks[1].other_threads = 1;
  for (int step = 0; step < 3; ++step) std::ignore = take_step(watch, ranks);
  EXPECT_EQ(take_step(watch, ring_of(3)), DeadlockWatch::News::deadlock);
  EXPECT_EQ(watch.verdict(), Deadlock::probable);
}

TEST(DeadlockWatch, DoesNotTakeADeathForARecovery) {
  DeadlockWatch watch;
  Portraits ranks = ring_of(3);
  ranks[1].other_threads = 1;
  ranks[2].mark = 5;
  for (int step = 0; step < 4; ++step) std::ignore = take_step(watch, ranks);
  ASSERT_EQ(watch.verdict(), Deadlock::probable);
  ranks[2] = {.rank = 2, .state = Portrait::State::dead};
  EXPECT_EQ(take_step(watch, ranks), DeadlockWatch::News::none);
  EXPECT_EQ(watch.verdict(), Deadlock::none);
}

TEST(DeadlockReport, OfAnyJobIsAboutAScreenful) {
  const Picture picture{.job = 1, .size = 4096, .deadlock = Deadlock::certain, .ranks = ring_of(4096)};
  testing::internal::CaptureStderr();
  report_deadlock(picture, false);
  const std::string text = testing::internal::GetCapturedStderr();
  EXPECT_LT(std::ranges::count(text, '\n'), 45) << text;
  EXPECT_THAT(text, HasSubstr("4096 ranks wait for each other in a circle: 0 -> 1 -> 2"));
  EXPECT_THAT(text, HasSubstr("and 4086 more"));
  EXPECT_THAT(full_report(picture), HasSubstr("\n  4095  MPI_Recv, for 5.0 s\n"));
}

}  // namespace
}  // namespace weft::bootstrap
