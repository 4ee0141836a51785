#include <gtest/gtest.h>

#include <thread>

#include "base/process.hpp"
#include "link/rig.hpp"
#include "link/shm/shm_link.hpp"
#include "support/kernel.hpp"

namespace weft::link {
namespace {

using namespace std::chrono_literals;
using sim::payload;

class Shm : public testing::Test {
 protected:
  Rig rig{"shm"};
  Station& hub = rig.add();
};

TEST_F(Shm, ADormantRingIsHeardThroughTheDoorbellAwakeOrAsleep) {
  std::vector<std::pair<Side*, Side*>> pairs(12);
  for (auto& pair : pairs) pair = rig.connect(rig.add(), hub);
  Instant time = real_clock().now();
  for (std::size_t round = 0; round < 4; ++round) {
    for (const auto& [spoke, at_hub] : pairs) {
      // The ring is polled, fading or dormant, as the number of quiet periods goes.
      for (std::size_t period = 0; period < round; ++period) hub.link->attend(time += 1s);
      const bool asleep = round == 3;
      if (asleep) hub.link->arm(false);
      ASSERT_TRUE(spoke->try_send(payload(round, 8)));
      ASSERT_EQ(hub.is_woken_within(0s), asleep);
      hub.turn();
      ASSERT_TRUE(heard_the_filling(*at_hub, round + 1, 8));
    }
  }
}

TEST_F(Shm, WhatAClosingPeerHasYetToReadIsNotGivenToAnother) {
  Station& slow = rig.add();
  const auto [to_slow, at_slow] = rig.connect(hub, slow);
  const std::size_t count = Rig::fill(*to_slow, 1000);
  at_slow->connection->close();
  slow.is_stopped = true;
  rig.until([side = to_slow] { return side->end.has_value(); });
  rig.idle();

  const Side& to_next = *rig.connect(hub, rig.add()).first;
  for (int frame = 0; frame < 300; ++frame) rig.send(to_next, payload(1'000'000, 1000));
  slow.is_stopped = false;
  rig.until([side = at_slow] { return side->end.has_value(); });
  EXPECT_TRUE(heard_the_filling(*at_slow, count, 1000));
}

TEST_F(Shm, AReplyIsWrittenWhereTheRequestWasReadAndAStreamFallsBackOnThePool) {
  const auto [ours, theirs] = rig.connect(hub, rig.add());
  constexpr std::size_t size = 5000;
  for (std::size_t turn = 0; turn < 100; ++turn) {
    const auto [from, to] = turn % 2 == 0 ? std::pair(ours, theirs) : std::pair(theirs, ours);
    rig.send(*from, payload(turn, size));
    ASSERT_FALSE(from->connection->room_is_remote()) << "turn " << turn;
    rig.until([turn, side = to] { return side->heard.size() > turn / 2; });
    ASSERT_EQ(to->heard.back(), payload(turn, size));
  }
  theirs->heard.clear();
  const std::size_t count = Rig::fill(*ours, size);
  EXPECT_TRUE(ours->connection->room_is_remote());
  rig.idle();
  EXPECT_TRUE(heard_the_filling(*theirs, count, size));
}

TEST_F(Shm, LoansToManyPeersLeaveThePoolEnoughToGoOn) {
  const std::size_t largest = hub.link->capabilities().max_frame;
  for (int peer = 0; peer < 40; ++peer) {
    const auto [ours, theirs] = rig.connect(hub, rig.add());
    const std::size_t count = Rig::fill(*ours, largest);
    ASSERT_GT(count, 4) << "peer " << peer;
    rig.idle();
    ASSERT_TRUE(heard_the_filling(*theirs, count, largest));
  }
}

TEST_F(Shm, InACrowdTheLongestEagerMessageFitsUnreadWhileThePoolIsHalfFree) {
  const auto add_crowded = [&]() -> Station& {
    return rig.add_made_by([](Context context) {
      context.is_crowded = true;
      return make_shm_link(context, "");
    });
  };
  Station& sender = add_crowded();
  const Capabilities can = sender.link->capabilities();
  const std::size_t piece = can.max_frame - aligned_header;
  // Loans hold a part of it, so they are used up first.
  for (int peer = 0; peer < 2; ++peer) {
    Rig::fill(*rig.connect(sender, add_crowded()).first, can.max_frame);
    rig.idle();
  }
  std::array<Side*, 4> to_slow{};
  for (Side*& side : to_slow) side = rig.connect(sender, add_crowded()).first;
  EXPECT_EQ(Rig::fill(*to_slow[0], can.max_frame) * piece, can.eager_limit);
  for (const Side* side : std::span(to_slow).subspan(1)) {
    const std::size_t held = Rig::fill(*side, can.max_frame) * piece;
    EXPECT_GT(held, can.eager_limit / 4);
    EXPECT_LE(held, can.eager_limit / 2);
  }
}

TEST_F(Shm, RingsAndBlocksComeBackFromPeersThatWereDropped) {
  Station& visitor = rig.add();
  const std::size_t largest = hub.link->capabilities().max_frame;
  for (int visit = 0; visit < 900; ++visit) {  // More than a segment has rings for.
    const auto [at_hub, at_visitor] = rig.connect(hub, visitor);
    if (visit < 20) {
      ASSERT_GT(Rig::fill(*at_hub, largest), 4) << "visit " << visit;
    }
    at_hub->connection->drop();
    rig.until([side = at_visitor] { return side->end.has_value(); });
  }
}

TEST_F(Shm, CallsBeyondTheRingsFailForGoodAndNoPeerTakesThemForMade) {
  raise_to_hard_limit(RLIMIT_NOFILE);
  const std::array called{&rig.add(), &rig.add()};
  Station& caller = rig.add();
  constexpr std::size_t calls = 900;
  for (std::size_t call = 0; call < calls - 200; ++call) rig.connect(hub, *called[call % 2]);
  called[0]->is_stopped = true;
  for (int call = 0; call < 200; ++call) hub.dial(*called[0]);
  ASSERT_FALSE(hub.failed_dials.empty());
  EXPECT_EQ(hub.failed_dials[0].message, "too many peers on this host");

  caller.dial(hub);
  rig.until([&] { return !caller.failed_dials.empty(); });
  EXPECT_EQ(caller.failed_dials[0].code, Errc::unreachable);
  EXPECT_EQ(caller.failed_dials[0].message, "it has refused, saying \"too many peers on this host\"");

  called[0]->is_stopped = false;
  rig.until([&] { return hub.sides.size() + hub.failed_dials.size() == calls; });
  EXPECT_EQ(called[0]->sides.size() + called[1]->sides.size(), hub.sides.size());
}

TEST_F(Shm, ADropWaitsForACopyThatIsWritingToUs) {
  if (!test::kernel_copies_between_processes()) GTEST_SKIP() << "this kernel has no process_vm_writev";
  const auto [ours, theirs] = rig.connect(hub, rig.add());
  const Blob source = payload(1, 32 * mib);
  Blob target(source.size());
  const auto has_come = [&](std::size_t at) {
    return static_cast<const volatile std::byte&>(target[at]) == source[at];
  };
  ASSERT_FALSE(has_come(0) || has_come(source.size() - 1));

  const std::jthread peer([&, connection = theirs->connection] {
    EXPECT_TRUE(connection->copy_to(std::bit_cast<std::uint64_t>(target.data()), source));
  });
  while (!has_come(0)) std::this_thread::yield();
  ours->connection->drop();
  EXPECT_TRUE(has_come(source.size() - 1));
}

TEST_F(Shm, PretendHostsDoNotReachEachOther) {
  Station owner;
  const auto elsewhere =
      make_shm_link({owner, owner.poller, make_random<EngineId>(), {}, 0}, "other").value();
  EXPECT_FALSE(hub.link->may_reach(elsewhere->address()));
  EXPECT_FALSE(elsewhere->may_reach(hub.link->address()));
}

}  // namespace
}  // namespace weft::link
