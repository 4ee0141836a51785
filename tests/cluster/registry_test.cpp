// The primary's rules, on a clock that the test moves.

#include "cluster/daemon/registry.hpp"

#include <gmock/gmock.h>

namespace weft::management {
namespace {

using namespace std::chrono_literals;

class Rules : public testing::Test {
 protected:
  static Heartbeat beat_of(NodeId id, std::uint64_t token) { return {id, "META", {token, "host", 42}}; }

  Verdict carry_out(const Plan& plan) {
    if (plan.change) {
      EXPECT_TRUE(registry.apply(*plan.change, time));
      stored[plan.change->key] = plan.change->value.value_or("");
    }
    return plan.ruling.verdict;
  }

  Verdict beat(NodeId id, std::uint64_t token) {
    const Verdict verdict = carry_out(registry.plan_join(beat_of(id, token)));
    if (verdict == Verdict::done) std::ignore = registry.hear(beat_of(id, token), time);
    return verdict;
  }

  void pass(Duration span) {
    for (const Instant end = time + span; time < end;) registry.sweep(time += 250ms);
  }

  Status status_of(NodeId id) const {
    const std::vector<Node> nodes = registry.news_since({}).nodes;
    return std::ranges::find(nodes, id, &Node::id)->status;
  }

  Instant time;
  Registry registry{{}, {}, time};
  Contents stored{{"format", "1"}};
};

TEST_F(Rules, FailANodeAtTheTimeoutButNotOneThatHasNeverStarted) {
  carry_out(registry.plan_register({6, "META"}));
  beat(5, 1);
  pass(9750ms);
  EXPECT_EQ(status_of(5), Status::heartbeat_connected);
  pass(250ms);
  EXPECT_EQ(status_of(5), Status::heartbeat_failed);
  EXPECT_EQ(status_of(6), Status::heartbeat_connecting);
  EXPECT_FALSE(registry.plan_join(beat_of(5, 1)).change);
  beat(5, 1);
  EXPECT_EQ(status_of(5), Status::heartbeat_connected);
}

TEST_F(Rules, RefuseAConfigurationOfOneByteTooMany) {
  EXPECT_EQ(carry_out(registry.plan_config({"META", std::string((512 << 10) + 1, 'x')})), Verdict::refused);
  EXPECT_EQ(carry_out(registry.plan_config({"META", std::string(512 << 10, 'x')})), Verdict::done);
}

TEST_F(Rules, DoNotBlameNodesForTheDaemonsOwnStop) {
  beat(5, 1);
  registry.sweep(time += 1h);
  EXPECT_EQ(status_of(5), Status::heartbeat_connected);
  pass(10s);
  EXPECT_EQ(status_of(5), Status::heartbeat_failed);
}

TEST_F(Rules, GiveAnIdToOneProcessAtATimeEvenAcrossAChangeOfPrimary) {
  beat(5, 1);
  EXPECT_EQ(beat(5, 2), Verdict::postponed);
  registry = Registry({}, {}, time);
  ASSERT_TRUE(registry.load(stored));
  EXPECT_EQ(status_of(5), Status::heartbeat_connecting);
  EXPECT_EQ(beat(5, 2), Verdict::postponed);
  pass(10s);
  EXPECT_EQ(beat(5, 2), Verdict::done);
  carry_out(registry.plan_leave(beat_of(5, 1)));
  EXPECT_EQ(beat(5, 1), Verdict::postponed);
  carry_out(registry.plan_leave(beat_of(5, 2)));
  EXPECT_EQ(status_of(5), Status::heartbeat_failed);
  EXPECT_EQ(beat(5, 3), Verdict::done);
}

TEST_F(Rules, KeepANodeRegisteredWhileItsProcessMayBeAlive) {
  beat(5, 1);
  registry = Registry({}, {}, time);
  ASSERT_TRUE(registry.load(stored));
  EXPECT_EQ(carry_out(registry.plan_unregister({5})), Verdict::refused);
  pass(10s);
  EXPECT_EQ(carry_out(registry.plan_unregister({5})), Verdict::done);
}

TEST_F(Rules, MayRequireRegistration) {
  registry = Registry({.auto_register = false}, {}, time);
  EXPECT_EQ(beat(5, 1), Verdict::refused);
  carry_out(registry.plan_register({5, "meta"}));
  EXPECT_EQ(beat(5, 1), Verdict::done);
}

TEST_F(Rules, TellAWatcherOnlyWhatHasChangedUnlessANodeHasGone) {
  for (const NodeId id : {5, 6, 7}) beat(id, 1);
  const Mark mark = registry.news_since({}).mark;
  beat(5, 1);
  EXPECT_EQ(registry.news_since(mark).mark, mark);
  carry_out(registry.plan_disable({6}));
  EXPECT_FALSE(registry.news_since(mark).is_whole);
  EXPECT_THAT(registry.news_since(mark).nodes, testing::ElementsAre(testing::Field(&Node::id, 6)));
  carry_out(registry.plan_unregister({6}));
  EXPECT_TRUE(registry.news_since(mark).is_whole);
  EXPECT_EQ(registry.news_since(mark).nodes.size(), 2);
}

TEST_F(Rules, NoticeEveryChangedByteOfARecord) {
  beat(5, 1);
  for (char& byte : stored["nodes/5"]) {
    byte ^= 4;
    EXPECT_FALSE(Registry({}, {}, time).load(stored));
    byte ^= 4;
  }
  EXPECT_TRUE(Registry({}, {}, time).load(stored));
}

}  // namespace
}  // namespace weft::management
