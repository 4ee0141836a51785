// A queue pair in error is not a death.

#include "link/verbs/fixture.hpp"

namespace weft::link::verbs {
namespace {

using namespace std::chrono_literals;
using sim::payload;
using Verb = NativeAccess::Kind;

// Any device's calls, with a list of the pairs that exist, for a test to break.
struct Saboteur {
  static const Calls* wrap(const Calls& calls) {
    real = wrapped = calls;
    wrapped.create_qp = [](ibv_pd* domain, ibv_qp_init_attr* wanted) {
      ibv_qp* pair = real.create_qp(domain, wanted);
      return pair != nullptr ? pairs.emplace_back(pair) : nullptr;
    };
    wrapped.destroy_qp = [](ibv_qp* pair) {
      std::erase(pairs, pair);
      return real.destroy_qp(pair);
    };
    return &wrapped;
  }
  static void break_one(std::size_t choice) {
    ibv_qp_attr broken{.qp_state = IBV_QPS_ERR};
    if (!pairs.empty()) real.modify_qp(pairs[choice % pairs.size()], &broken, IBV_QP_STATE);
  }

  static inline Calls real;
  static inline Calls wrapped;
  static inline std::vector<ibv_qp*> pairs;
};

using BrokenPairs = OnKind;

TEST_P(BrokenPairs, LoseAndDoubleNothingInEitherDirection) {
  constexpr std::size_t frames = 30;
  Rig rig(GetParam());
  rig.verbs_options.calls = Saboteur::wrap(is_fake(GetParam()) ? fake::calls() : *system_calls().value());
  Station& here = rig.add();
  const auto [near, far] = rig.connect(here, rig.add());
  const std::array sides{near, far};
  for (std::size_t round = 0; round < 6; ++round) {
    const Blob body = payload(round, 1 * mib + round);
    const std::uint64_t resumed = counters_of(*here.link).resumptions;
    for (std::size_t frame = 0; frame < frames; ++frame) {
      if (frame == round) Saboteur::break_one(round);
      for (const Side* side : sides) {
        if (frame == 2) rig.until([&] { return side->connection->send_body(payload(0, 24), body); });
        rig.send(*side, payload(frame, 3000));
      }
    }
    for (Side* side : sides) {
      rig.until([&] { return side->heard.size() >= frames + 2 && !side->connection->holds_body(); });
      ASSERT_EQ(side->heard[3], body);
      side->heard.erase(side->heard.begin() + 2, side->heard.begin() + 4);
      ASSERT_TRUE(heard_the_filling(*side, frames, 3000));
      side->heard.clear();
    }
    EXPECT_GT(counters_of(*here.link).resumptions, resumed);
  }
}

using Withdrawal = Connected;

TEST_P(Withdrawal, ThatTheInitiatorHasNotHeardOfFailsOnlyTheOffendingAccess) {
  Blob kept(64);
  Blob gone(64);
  const std::uint64_t kept_key = there.link->register_memory(kept, true);
  const std::uint64_t gone_key = there.link->register_memory(gone, true);
  const Blob data = payload(1, 64);
  for (const std::uint64_t key : {kept_key, gone_key})
    ASSERT_EQ(access({Verb::put, key, 0, 8, data.data()}), Errc::ok);
  there.link->deregister_memory(gone_key);
  const Blob before = gone;

  near.native_outcomes.clear();
  ASSERT_TRUE(near.connection->start_native({Verb::put, kept_key, 8, 8, data.data() + 8}));
  ASSERT_TRUE(near.connection->start_native({Verb::put, gone_key, 0, 64, data.data()}));
  ASSERT_TRUE(near.connection->start_native({Verb::put, kept_key, 16, 48, data.data() + 16}));
  rig.send(near, payload(0, 8));
  rig.until([&] { return near.native_outcomes.size() == 3 && heard_the_filling(far, 1, 8); });
  EXPECT_EQ(near.native_outcomes, (std::vector{Errc::ok, Errc::stale_key, Errc::ok}));
  EXPECT_EQ(kept, data);
  EXPECT_EQ(gone, before);
  EXPECT_GE(ours.resumptions, 1);
}

TEST_P(Withdrawal, ThatAnyMessageHasFollowedIsCaughtAtTheInitiator) {
  Blob memory(64);
  const std::uint64_t key = there.link->register_memory(memory, true);
  ASSERT_EQ(access({Verb::put, key, 0, 8, memory.data() + 8}), Errc::ok);
  there.link->deregister_memory(key);
  rig.send(far, payload(0, 8));
  rig.until([&] { return !near.heard.empty(); });
  EXPECT_EQ(access({Verb::put, key, 0, 8, memory.data() + 8}), Errc::stale_key);
  EXPECT_EQ(access({Verb::put, 0, 0, 8, memory.data() + 8}), Errc::stale_key);
  EXPECT_EQ(access({Verb::put, UINT64_MAX, 0, 8, memory.data() + 8}), Errc::stale_key);
  EXPECT_EQ(ours.resumptions, 0);
}

TEST_P(Withdrawal, ThatOvertakesALookAtTheDirectoryLeavesNoStaleEntry) {
  Blob memory(64);
  const std::uint64_t key = there.link->register_memory(memory, true);
  rig.idle();
  ASSERT_TRUE(near.connection->start_native({Verb::put, key, memory.size(), 8, memory.data()}));
  here.link->arm(false);  // The fake reads the entry now, and nobody polls.
  there.link->deregister_memory(key);
  ASSERT_TRUE(far.try_send(payload(0, 8)));
  rig.until([&] { return !near.heard.empty() && !near.native_outcomes.empty(); });
  EXPECT_EQ(access({Verb::put, key, 0, 8, memory.data() + 8}), Errc::stale_key);
  EXPECT_EQ(ours.resumptions, 0);
}

using NativeAtomic = Connected;

TEST_P(NativeAtomic, WhoseOutcomeIsUnknownFailsAloneAndIsNotRepeated) {
  std::uint64_t word = 0;
  const std::uint64_t one = 1;
  const std::uint64_t key = there.link->register_memory(std::as_writable_bytes(std::span(&word, 1)), true);
  const NativeAccess add{Verb::add, key, 0, 8, bytes_of(one).data()};
  ASSERT_EQ(access(add), Errc::ok);
  cards.breaking_request = cards.requests + 1;
  cards.breaks_after_effect = true;
  EXPECT_EQ(access(add), Errc::peer_failed);
  EXPECT_EQ(access(add), Errc::ok);
  EXPECT_EQ(word, 3);

  there.link->deregister_memory(key);
  EXPECT_EQ(access(add), Errc::stale_key) << "a refusal is no doubt";
  EXPECT_FALSE(near.end);
}

using Outage = OnKind;

TEST_P(Outage, IsSatOutEvenIfTheGidHasMovedMeanwhile) {
  Rig rig(GetParam());
  Station& here = rig.add();
  const std::pair sides = rig.connect(here, rig.add());
  cards.switch_mtu = 0;
  rig.send(*sides.first, payload(0, 8));
  for (int pause = 0; pause < 10; ++pause) rig.idle();
  EXPECT_TRUE(sides.second->heard.empty());
  cards.routed_gid = 6;
  cards.switch_mtu = 4096;
  rig.until([&] { return heard_the_filling(*sides.second, 1, 8); });
}

TEST_P(Outage, ThatOutlastsOurPatienceEndsBothSidesWithItsCause) {
  Rig rig(GetParam());
  rig.verbs_options.patience = 20ms;
  Station& here = rig.add();
  const std::pair sides = rig.connect(here, rig.add());
  cards.switch_mtu = 0;
  rig.send(*sides.first, payload(0, 8));
  rig.until([&] { return sides.first->end && sides.second->end; });
  for (const Side* side : {sides.first, sides.second}) {
    EXPECT_EQ(side->end->code, Errc::peer_failed);
    EXPECT_THAT(side->end->message, testing::HasSubstr("the RDMA path to it stays down"));
  }
}

TEST_P(Outage, ThatOnlyWritesMeetOutlastsOurPatienceToo) {
  Blob memory(64);
  Rig rig(GetParam());
  rig.verbs_options.patience = 20ms;
  Station& here = rig.add();
  Side& leader = *rig.connect(here, rig.add()).second;
  const std::uint64_t key = here.link->register_memory(memory, true);
  cards.loses_writes = true;
  ASSERT_TRUE(leader.connection->start_native({Verb::put, key, 0, 8, memory.data() + 8}));
  rig.until([&] { return leader.end.has_value(); });
  EXPECT_THAT(leader.end->message, testing::HasSubstr("the RDMA path to it stays down"));
}

using SubnetManager = OnFake;

TEST_F(SubnetManager, MayAssignOtherLidsAndReorderThePartitions) {
  Rig rig("verbs_mlx5_to_mlx5");
  rig.verbs_options.settings.partition_key = 0x8005;
  Station& here = rig.add();
  const std::pair sides = rig.connect(here, rig.add());
  ASSERT_THAT(details_of(*here.link), testing::HasSubstr("InfiniBand"));
  cards.first_lid = 100;
  cards.partitions = {0x0005, 0x8005, 0};
  rig.send(*sides.first, payload(0, 8));
  rig.until([&] { return heard_the_filling(*sides.second, 1, 8); });
  EXPECT_EQ(cards.last_connected.pkey_index, 1) << "the full member's";
}

class FirstProbe : public OnFake {
 protected:
  static std::string why_a_dial_fails(Rig& rig) {
    Station& here = rig.add();
    here.dial(rig.add());
    rig.until([&] { return !here.failed_dials.empty(); });
    EXPECT_EQ(here.failed_dials[0].code, Errc::unreachable);
    return here.failed_dials[0].message;
  }
};

TEST_F(FirstProbe, IsNotSentToAPairThatTakesNoReceive) {
  Rig rig("verbs_e810_to_tiny");
  cards.refuses_receives = true;
  EXPECT_THAT(why_a_dial_fails(rig), testing::HasSubstr("posting a receive"));
}

TEST_F(FirstProbe, ThatIwarpWouldRepeatForEverHasADeadline) {
  Rig rig("verbs_iwarp_to_iwarp");
  rig.verbs_options.settings.ack_timeout = 8;
  cards.switch_mtu = 1024;
  EXPECT_THAT(why_a_dial_fails(rig), testing::HasSubstr("does not answer a full packet"));
}

INSTANTIATE_TEST_SUITE_P(, BrokenPairs, testing::ValuesIn(kinds_or(fake_kinds)), by_kind);
INSTANTIATE_TEST_SUITE_P(, Withdrawal, testing::ValuesIn(kinds_or(fake_kinds)), by_kind);
INSTANTIATE_TEST_SUITE_P(, NativeAtomic, testing::Values("verbs_tiny_to_tiny"), by_kind);
INSTANTIATE_TEST_SUITE_P(, Outage, testing::ValuesIn(fake_kinds), by_kind);

}  // namespace
}  // namespace weft::link::verbs
