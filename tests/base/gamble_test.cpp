#include "base/gamble.hpp"

#include <gtest/gtest.h>

namespace weft {
namespace {

struct Gambling : testing::Test {
  /// Returns how often it was tried.
  int offer(int turns, bool works) {
    int tries = 0;
    for (; turns > 0; --turns) {
      const int before = tries;
      const bool has_won = gamble.take([&] {
        ++tries;
        return works;
      });
      EXPECT_EQ(has_won, works && tries != before);
    }
    return tries;
  }

  Gamble gamble;
};

TEST_F(Gambling, GoesOnWhileItFailsOnlyNowAndThen) {
  for (int round = 0; round < 10; ++round) EXPECT_EQ(offer(2, false) + offer(5, true), 7);
}

TEST_F(Gambling, BecomesRareWhileItFails) { EXPECT_LT(offer(100'000, false), 500); }

TEST_F(Gambling, ComesBackOnceItWorksAgain) {
  offer(100'000, false);
  EXPECT_GT(offer(300, true), 0);
  EXPECT_EQ(offer(300, true), 300);
}

}  // namespace
}  // namespace weft
