#include <gtest/gtest.h>

#include "sim/cluster.hpp"

namespace weft::fabric {
namespace {

using namespace sim;

constexpr PeerId forgotten{1};

TEST(Forgetting, AnUnusedPeerGoesAtOnceAndItsIdIsGivenAgain) {
  const Cluster cluster({.engines = 3});
  cluster[0].forget(forgotten);
  EXPECT_FALSE(cluster[0].knows(forgotten));
  EXPECT_EQ(cluster[0].add_peer(Address(EngineId{77})), forgotten);
  EXPECT_EQ(cluster[0].address_of(forgotten).engine(), EngineId{77});
  EXPECT_EQ(cluster[0].add_peer(cluster[1].address()), PeerId{3});
}

TEST(Forgetting, AConnectedPeerGoesWhenItEndsAndTakesItsMessagesAndItsFailureAlong) {
  for (const bool is_killed : {false, true}) {
    Cluster cluster({.engines = 3});
    for (const std::size_t size : {8, 900, 20'000}) cluster.send(1, 0, {.size = size});
    const Sent& kept = cluster.send(2, 0);
    cluster.settle();
    cluster[0].forget(forgotten);
    cluster.settle();
    EXPECT_TRUE(cluster[0].knows(forgotten));

    is_killed ? cluster.kill(1) : cluster.close(1);
    cluster.settle();
    EXPECT_FALSE(cluster[0].knows(forgotten));
    EXPECT_EQ(cluster[0].ended_among(every_peer), no_peer);
    EXPECT_TRUE(cluster.receive(0, any_source).is_done());
    cluster.settle();
    EXPECT_TRUE(cluster.receives().back().holds(kept));
    EXPECT_FALSE(cluster[0].probe({0, 0, 0, any_source}));
  }
}

TEST(Forgetting, IsTakenBackByAddingThePeerAgain) {
  Cluster cluster;
  cluster.connect(0, 1);
  cluster[0].forget(forgotten);
  EXPECT_EQ(cluster[0].add_peer(cluster[1].address()), forgotten);
  cluster.kill(1);
  cluster.settle();
  ASSERT_TRUE(cluster[0].knows(forgotten));
  EXPECT_EQ(cluster[0].failure_of(forgotten).code, Errc::peer_failed);
}

TEST(Forgetting, OneFailureDoesNotHideAnother) {
  Cluster cluster({.engines = 3});
  for (const int victim : {1, 2}) {
    cluster.connect(0, victim);
    cluster.kill(victim);
    cluster.settle();
  }
  cluster[0].forget(forgotten);
  EXPECT_EQ(cluster[0].ended_among(every_peer), PeerId{2});
}

}  // namespace
}  // namespace weft::fabric
