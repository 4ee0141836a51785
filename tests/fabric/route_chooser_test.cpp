#include "fabric/protocol/route_chooser.hpp"

#include <gtest/gtest.h>

#include <array>

#include "base/bytes.hpp"

namespace weft::fabric {
namespace {

using namespace std::chrono_literals;

using Times = std::array<Duration, 3>;  // By route.

class Routes : public testing::Test {
 protected:
  // How many of 1,000 messages go by each route, given what each takes and what the program takes after it.
  std::array<int, 3> send(const Times& takes, const Times& pauses = {1s, 1s, 1s}) {
    std::array<int, 3> counts{};
    for (int message = 0; message < 1000; ++message) {
      const auto route = static_cast<std::size_t>(chooser.begin(now));
      chooser.end(now += takes[route], mib);
      now += pauses[route];
      ++counts[route];
    }
    return counts;
  }

  RouteChooser chooser;
  Instant now;
};

TEST_F(Routes, TheFastestCarriesNearlyAll) { EXPECT_GT(send({90us, 30us, 150us})[1], 950); }

TEST_F(Routes, WhatARouteCostsTheProgramAfterwardsCounts) {
  EXPECT_GT(send({70us, 50us, 150us}, {60us, 250us, 60us})[0], 950);
  send({70us, 50us, 150us}, {});
  EXPECT_GT(send({70us, 50us, 150us}, {})[1], 950);
}

TEST_F(Routes, AChangeOfWinnerIsFoundOutAtOnceIfTheOldOneHasSlowed) {
  EXPECT_GT(send({30us, 90us, 150us})[0], 950);
  EXPECT_GT(send({2ms, 2ms, 150us})[2], 950);
  send({2ms, 30us, 150us});
  EXPECT_GT(send({2ms, 30us, 150us})[1], 950);
}

TEST_F(Routes, TrafficWithNoPauseStillFindsTheFastest) {
  const Times takes{90us, 30us, 150us};
  Route older = chooser.begin(now);
  int on_fastest = 0;
  for (int message = 0; message < 20'000; ++message) {
    const Route route = std::exchange(older, chooser.begin(now));
    chooser.end(now += takes[static_cast<std::size_t>(route)], mib);
    on_fastest += route == Route::shared_copy ? 1 : 0;
  }
  EXPECT_GT(on_fastest, 18'000);
}

TEST_F(Routes, AColdStartDoesNotHandTheLeadToAChallenger) {
  for (int message = 0; message < 8; ++message) {
    EXPECT_EQ(chooser.begin(now += 1s), Route::frames);
    chooser.end(now += 1ms, mib);
  }
  EXPECT_GT(send({30us, 90us, 150us})[0], 985);
}

TEST_F(Routes, OneThatHasAlwaysLostByFarIsRarelyTriedButCanStillWin) {
  send({30us, 300us, 300us});
  int trials = 0;
  for (int round = 0; round < 5; ++round) trials += send({30us, 300us, 300us})[1];
  EXPECT_EQ(trials, 0);
  for (int round = 0; round < 15; ++round) send({30us, 10us, 300us});
  EXPECT_GT(send({30us, 10us, 300us})[1], 950);
}

TEST_F(Routes, ASampleSparesHopelessRoutesTheirTrialsButNotOneThatCanWin) {
  const auto send_with_samples = [&](const Times& takes) {
    std::array<int, 3> counts{};
    for (int message = 0; message < 1000; ++message) {
      const auto route = static_cast<std::size_t>(chooser.begin(now += 1s));
      if (chooser.is_before_trials()) chooser.note_sample(takes[2] / 32, mib / 4);
      chooser.end(now += takes[route], 8 * mib);
      ++counts[route];
    }
    return counts;
  };
  EXPECT_EQ(send_with_samples({250us, 450us, 900us})[0], 1000);
  EXPECT_GT(send_with_samples({250us, 150us, 300us})[1], 700);
}

// How many of 1,000 messages are copied directly, at so many nanoseconds for each KiB.
int direct_copies(ThriftyChooser& chooser, Duration direct, Duration from_frame) {
  int count = 0;
  for (int message = 0; message < 1000; ++message) {
    if (chooser.next(static_cast<float>(from_frame.count()) / kib) == Route::frames) continue;
    chooser.note_own_copy(direct, kib);
    ++count;
  }
  return count;
}

TEST(ThriftyRoutes, CopyDirectlyOnlyWhileThatIsLessWorkThanTwoCopies) {
  ThriftyChooser chooser;
  EXPECT_GT(direct_copies(chooser, 40ns, 30ns), 950);
  EXPECT_LT(direct_copies(chooser, 150ns, 30ns), 50);
  EXPECT_GT(direct_copies(chooser, 40ns, 30ns), 800);
}

}  // namespace
}  // namespace weft::fabric
