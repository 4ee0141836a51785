#include "base/yields.hpp"

#include <gtest/gtest.h>

namespace weft {
namespace {

using namespace std::chrono_literals;

struct Yielding : testing::Test {
  /// Waits so often, and returns the share of the time that went to yields.
  double wait(int times, Duration yield, Duration sleep) {
    const Instant start = now;
    Duration yielded{};
    for (int n = 0; n < times; ++n) {
      if (yields.are_too_dear([&] { return now; })) {
        yields.note_sleep(sleep);
        now += sleep;
      } else {
        yields.note(now, now + yield);
        now += yield;
        yielded += yield;
      }
    }
    return std::chrono::duration<double>(yielded) / (now - start);
  }

  Yields yields;
  Instant now;
};

TEST_F(Yielding, GoesOnAfterAnInterruptOrTwo) {
  wait(2, 3ms, 20us);
  EXPECT_EQ(wait(100, 2us, 20us), 1);
}

TEST_F(Yielding, BecomesRareBesideABusyThread) { EXPECT_LT(wait(100'000, 3ms, 20us), 0.1); }

TEST_F(Yielding, StaysRareIfThatThreadAlsoHoldsUpOurPeers) { EXPECT_LT(wait(1000, 3ms, 4ms), 0.1); }

TEST_F(Yielding, ComesBackAtOnceAfterALongSleep) {
  wait(20, 3ms, 20us);
  wait(1, 3ms, 20ms);
  EXPECT_EQ(wait(100, 2us, 20us), 1);
}

}  // namespace
}  // namespace weft
