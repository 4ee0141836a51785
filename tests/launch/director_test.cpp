#include "launch/director.hpp"

#include <gtest/gtest.h>

namespace weft::launch {
namespace {

/// What the hosts are told when ranks 1 and 2 die in turn.
std::vector<int> deaths_announced(bool survives) {
  struct Orders final : Mailbox {
    void post(const Message& order) override {
      std::vector<int> ranks;
      if (order.topic == Topic::deaths && order.read(ranks))
        deaths.insert(deaths.end(), ranks.begin(), ranks.end());
    }
    std::vector<int> deaths;
  } to_all_hosts;
  const Layout layout{{{"here", {0}}, {"there", {1, 2}}}, {0, 1, 1}, 0};
  Director director(layout, survives, to_all_hosts, real_clock());
  for (const int rank : {1, 2}) director.hear(1, Message::of(Topic::died, rank));
  return to_all_hosts.deaths;
}

TEST(ADirector, AnnouncesTheDeathThatEndsAJob) { EXPECT_EQ(deaths_announced(false), std::vector{1}); }

TEST(ADirector, AnnouncesEveryDeathInAJobThatSurvives) {
  EXPECT_EQ(deaths_announced(true), (std::vector{1, 2}));
}

}  // namespace
}  // namespace weft::launch
