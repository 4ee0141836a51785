// What link/link.hpp promises, for every link. A new link needs a line in Rig::add() and in the lists below.

#include <gtest/gtest.h>

#include "base/shared_memory.hpp"
#include "link/proxy/host.hpp"
#include "link/rig.hpp"
#include "link/verbs/kinds.hpp"
#include "support/kernel.hpp"

namespace weft::link {
namespace {

using namespace std::chrono_literals;
using sim::is_payload;
using sim::payload;

class EveryLink : public testing::TestWithParam<std::string> {
 protected:
  Rig rig{GetParam()};
  Station& here = rig.add({}, 1000);
  Station& there = GetParam() == "self" ? here : rig.add({}, 700);
  std::pair<Side*, Side*> sides = rig.connect(here, there);
  Side& near = *sides.first;
  Side& far = *sides.second;
  const Capabilities can = near.connection->capabilities();
  const std::size_t largest = can.max_frame;
  const bool copies = can.direct_copy && (GetParam() != "shm" || test::kernel_copies_between_processes());
};

TEST_P(EveryLink, BothEndsKnowEachOtherAndUseWhatBothCanDo) {
  EXPECT_TRUE(GetParam().starts_with(here.link->name()));
  EXPECT_EQ(near.remote, there.id);
  EXPECT_EQ(far.remote, here.id);
  EXPECT_TRUE(near.we_dialled);
  EXPECT_EQ(far.we_dialled, &far == &near);
  EXPECT_EQ(can, far.connection->capabilities());
  EXPECT_EQ(can, negotiate(here.link->capabilities(), there.link->capabilities()));
  EXPECT_EQ(can.eager_credit, there.link->capabilities().eager_credit);
  EXPECT_EQ(here.link->capabilities().eager_credit, 1000);
}

TEST_P(EveryLink, FramesOfEverySizeArriveWholeAndInOrder) {
  std::vector<std::size_t> sizes{largest, largest - 1};
  for (std::size_t size = 1; size < 600; ++size) sizes.push_back(size);
  for (std::size_t power = 512; power + 2 * aligned_header < largest; power *= 2) {
    sizes.insert(sizes.end(), {power, power + aligned_header, power + aligned_header + 1});
  }
  sim::Dice dice(1);
  dice.shuffle(sizes);
  for (const std::size_t size : sizes) {
    rig.send(near, payload(size, size), dice.one_of({Delivery::now, Delivery::may_gather}));
  }
  rig.until([&] { return far.heard.size() >= sizes.size(); });
  for (std::size_t i = 0; i < sizes.size(); ++i)
    ASSERT_TRUE(is_payload(far.heard[i], sizes[i], sizes[i])) << i;
}

TEST_P(EveryLink, AFullLinkSaysSoLosesNothingAndRecovers) {
  for (const std::size_t size : {largest, 1000UL, largest}) {
    rig.send(near, payload(0, size), Delivery::may_gather);  // The news of room may still be on its way.
    const std::size_t count = Rig::fill(near, size, 1);
    rig.until([&] { return far.heard.size() >= count; });
    EXPECT_TRUE(heard_the_filling(far, count, size));
    far.heard.clear();
  }
}

TEST_P(EveryLink, ACallbackMaySendButNoSendCallsBack) {
  far.after_frame = [&] {
    if (far.heard.size() == 1) {
      EXPECT_TRUE(far.try_send(payload(2, 30)));
      EXPECT_EQ(far.heard.size(), 1);
    }
  };
  rig.send(near, payload(1, 20));
  EXPECT_TRUE(far.heard.empty());
  rig.until([&] { return !near.heard.empty() && is_payload(near.heard.back(), 2, 30); });
}

TEST_P(EveryLink, BodiesKeepTheirPlaceAmongFramesOrAreRefused) {
  if (can.max_body == 0) {
    EXPECT_FALSE(near.connection->send_body(payload(0, 8), payload(1, 8)));
    return;
  }
  for (const std::size_t wanted : {1UL, 5000UL, 100'001UL, 300'001UL, 6 * mib}) {
    const std::size_t size = std::min<std::size_t>(wanted, can.max_body);
    rig.send(near, payload(0, 10), Delivery::may_gather);
    {
      const Blob body = payload(2, size);
      rig.until([&] { return near.connection->send_body(payload(1, 24), body); });
      rig.send(near, payload(3, 30), Delivery::may_gather);
      rig.until([&] { return !near.connection->holds_body(); });
    }
    rig.until([&] { return far.heard.size() >= 4; });
    EXPECT_TRUE(is_payload(far.heard[0], 0, 10) && is_payload(far.heard[1], 1, 24));
    EXPECT_TRUE(is_payload(far.heard[2], 2, size) && is_payload(far.heard[3], 3, 30)) << size;
    far.heard.clear();
  }
}

TEST_P(EveryLink, LooseBodiesCanBeSkippedAndTakenBack) {
  if (!can.loose_bodies) {
    EXPECT_FALSE(GetParam().starts_with("tcp") || GetParam() == "sim");
    return;
  }
  const std::size_t size = std::min<std::size_t>(can.max_body, 12 * mib);
  for (const bool is_skipped : {true, false}) {
    far.skips_bodies = is_skipped;
    Blob body = payload(2, size);
    rig.until([&] { return near.connection->send_body(payload(1, 24), body); });
    ASSERT_TRUE(near.connection->copy_bodies(body));
    std::ranges::fill(body, std::byte{});
    rig.send(near, payload(3, 30));
    rig.until([&] { return far.heard.size() >= 3; });
    EXPECT_TRUE(is_payload(far.heard[1], 2, is_skipped ? 0 : size) && is_payload(far.heard[2], 3, 30));
    far.heard.clear();
  }
}

TEST_P(EveryLink, DirectCopiesGoBothWaysOrAreRefused) {
  Blob theirs = payload(1, 100'001);
  Blob ours(theirs.size());
  const auto address = std::bit_cast<std::uint64_t>(theirs.data());
  EXPECT_EQ(near.connection->copy_from(address, ours), copies);
  EXPECT_EQ(is_payload(ours, 1, ours.size()), copies);
  EXPECT_EQ(near.connection->copy_to(address, payload(2, ours.size())), copies);
  EXPECT_TRUE(is_payload(theirs, copies ? 2 : 1, ours.size()));
}

TEST_P(EveryLink, MemoryIsSharedOrRefused) {
  const Fd memory = create_shared_memory("test", 4096).value();
  ASSERT_EQ(near.connection->share(42, memory), can.shares_memory);
  if (!can.shares_memory) return;
  rig.until([&] { return far.memory.contains(42); });
  const Mapping ours = Mapping::of(memory).value();
  const Mapping theirs = Mapping::of(far.memory[42]).value();
  *ours.at<int>(100) = 7;
  EXPECT_EQ(*theirs.at<int>(100), 7);
}

TEST_P(EveryLink, CloseDeliversAllThatWasAccepted) {
  const std::size_t count = Rig::fill(near, 1000);
  near.connection->close();
  rig.until([&] { return near.end && far.end; });
  EXPECT_TRUE(heard_the_filling(far, count, 1000));
  EXPECT_EQ(near.end->code, Errc::peer_closed);
  EXPECT_EQ(far.end->code, Errc::peer_closed);
}

TEST_P(EveryLink, NothingFollowsADropInACallback) {
  far.after_frame = [&] { far.connection->drop(); };
  for (int frame = 0; frame < 3; ++frame) ASSERT_TRUE(near.try_send(payload(0, 100)));
  rig.until([&] { return !far.heard.empty(); });
  rig.idle();
  EXPECT_EQ(far.heard.size(), 1);
  EXPECT_FALSE(far.end);
}

class LinkBetweenTwo : public EveryLink {};

TEST_P(LinkBetweenTwo, AFlushSendsWhatWasGathered) {
  here.is_stopped = true;
  for (std::size_t frame = 0; frame < 3; ++frame) rig.send(near, payload(frame, 8), Delivery::may_gather);
  here.link->flush();
  rig.until([&] { return heard_the_filling(far, 3, 8); });
}

TEST_P(LinkBetweenTwo, BothDirectionsDrainWhenBothAreFull) {
  const std::size_t outward = Rig::fill(near, largest);
  const std::size_t back = Rig::fill(far, largest);
  rig.until([&] { return far.heard.size() >= outward && near.heard.size() >= back; });
  EXPECT_TRUE(heard_the_filling(far, outward, largest) && heard_the_filling(near, back, largest));
}

TEST_P(LinkBetweenTwo, CloseDeliversAllEvenWithFramesUnread) {
  const std::size_t count = Rig::fill(near, largest);
  ASSERT_TRUE(far.try_send(payload(0, 3)));
  near.connection->close();
  rig.until([&] { return near.end && far.end; });
  EXPECT_TRUE(heard_the_filling(far, count, largest));
}

TEST_P(LinkBetweenTwo, CloseDeliversAllWhenBothCloseAtOnce) {
  there.is_stopped = true;
  const Blob body = payload(0, std::min<std::size_t>(can.max_body, 16 * mib));  // More than a kernel buffers.
  const bool has_body = near.connection->send_body(payload(0, 8), body);
  const std::size_t count = Rig::fill(near, largest);
  ASSERT_TRUE(far.try_send(payload(0, 3)));
  near.connection->close();
  far.connection->close();
  rig.idle();
  there.is_stopped = false;
  rig.until([&] { return near.end && far.end; });
  if (has_body) {
    ASSERT_TRUE(far.heard.size() >= 2 && is_payload(far.heard[1], 0, body.size()));
    far.heard.erase(far.heard.begin(), far.heard.begin() + 2);
  }
  EXPECT_TRUE(heard_the_filling(far, count, largest));
  EXPECT_TRUE(heard_the_filling(near, 1, 3));
}

TEST_P(LinkBetweenTwo, ADropEndsTheOtherSideAndLetsGoOfABody) {
  {
    const Blob body = payload(0, std::clamp<std::size_t>(can.max_body, 1, 8 * mib));
    EXPECT_EQ(near.connection->send_body(payload(0, 8), body), can.max_body != 0);
    near.connection->drop();
  }
  rig.until([&] { return far.end.has_value(); });
  rig.idle();
  EXPECT_FALSE(near.end);
}

TEST_P(LinkBetweenTwo, APeerThatIsGoneEndsTheConnectionEvenUnderLoad) {
  Rig::fill(near, largest);
  there.link.reset();
  near.try_send(payload(0, 8));
  rig.until([&] { return near.end.has_value(); });
  EXPECT_TRUE(near.end->code == Errc::peer_closed || near.end->code == Errc::peer_failed) << near.end->code;
}

TEST_P(LinkBetweenTwo, ABadAddressFailsTheCopyAndNothingElse) {
  Blob ours(100);
  EXPECT_FALSE(near.connection->copy_from(sim::bad_address, ours));
  EXPECT_FALSE(near.connection->copy_to(sim::bad_address, ours));
  const Blob theirs = payload(1, 100);
  EXPECT_EQ(near.connection->copy_from(std::bit_cast<std::uint64_t>(theirs.data()), ours), copies);
  rig.send(near, payload(0, 8));
  rig.until([&] { return heard_the_filling(far, 1, 8); });
}

TEST_P(LinkBetweenTwo, ThePeersMemoryIsOutOfReachOnceItHasDroppedUs) {
  Blob theirs = payload(1, 100);
  Blob ours(100);
  far.connection->drop();
  EXPECT_FALSE(near.connection->copy_from(std::bit_cast<std::uint64_t>(theirs.data()), ours));
  EXPECT_FALSE(near.connection->copy_to(std::bit_cast<std::uint64_t>(theirs.data()), payload(2, 100)));
  EXPECT_TRUE(is_payload(theirs, 1, 100));
}

TEST_P(LinkBetweenTwo, AnArmedLinkIsWokenByAFrameAndNotBefore) {
  for (std::size_t round = 1; round <= 3; ++round) {
    rig.idle();
    for (int spin = 0; spin < 200; ++spin) there.link->poll();
    there.link->arm(false);
    EXPECT_FALSE(there.is_woken_within(2ms));
    ASSERT_TRUE(near.try_send(payload(0, 8)));
    ASSERT_TRUE(there.is_woken_within(20s));
    there.link->disarm();
    rig.until([&] { return far.heard.size() == round; });
  }
}

TEST_P(LinkBetweenTwo, AnArmedLinkIsWokenByRoom) {
  there.is_stopped = true;
  rig.fill_to_the_brim(near, largest);
  here.link->arm(true);
  here.is_stopped = true;
  there.is_stopped = false;
  rig.until([&] { return here.is_woken_within(0s); });
}

TEST_P(LinkBetweenTwo, AnArmedLinkIsWokenByTheEnd) {
  rig.idle();
  here.link->arm(false);
  there.link.reset();
  EXPECT_TRUE(here.is_woken_within(20s));
}

class Dialling : public testing::TestWithParam<std::string> {
 protected:
  Errc failure_of_dial() {
    rig.until([&] { return !here.failed_dials.empty(); });
    rig.idle();
    EXPECT_EQ(here.failed_dials.size(), 1);
    EXPECT_TRUE(here.sides.empty());
    return here.failed_dials.front().code;
  }

  Rig rig{GetParam()};
  Station& here = rig.add();
};

TEST_P(Dialling, EachOtherAtOnceOffersBothCallsToBothOwners) {
  Station& there = rig.add();
  here.dial(there);
  there.dial(here);
  rig.until([&] { return here.sides.size() == 2 && there.sides.size() == 2; });
  for (const Side& side : here.sides) rig.send(side, payload(0, side.we_dialled ? 10 : 20));
  for (const Side& side : there.sides) {
    rig.until([&] { return heard_the_filling(side, 1, side.we_dialled ? 20 : 10); });
  }
}

TEST_P(Dialling, AnOwnerThatSaysNoMeansTryAgain) {
  Station& there = rig.add();
  there.is_welcoming = false;
  here.dial(there);
  EXPECT_EQ(failure_of_dial(), Errc::try_again);
  there.is_welcoming = true;
  rig.connect(here, there);
}

TEST_P(Dialling, ADiallerThatChangesItsMindEndsTheOtherSide) {
  Station& there = rig.add();
  here.is_welcoming = false;
  here.dial(there);
  rig.until([&] { return !there.sides.empty() && there.sides[0].end; });
}

TEST_P(Dialling, WithAnotherKeyIsDenied) {
  Station& there = rig.add(Key{std::byte{1}});
  here.dial(there);
  EXPECT_EQ(failure_of_dial(), Errc::denied);
  EXPECT_TRUE(there.sides.empty());
}

TEST_P(Dialling, AnEngineThatIsNotAtTheAddressIsUnreachable) {
  Station& there = rig.add();
  here.dial(make_random<EngineId>(), there.link->address());
  EXPECT_EQ(failure_of_dial(), Errc::unreachable);
  EXPECT_TRUE(there.sides.empty());
}

TEST_P(Dialling, APeerThatGoesInMidCallFailsTheDial) {
  Station& there = rig.add();
  here.dial(there);
  there.link.reset();
  const Errc failure = failure_of_dial();
  EXPECT_TRUE(failure == Errc::try_again || failure == Errc::unreachable) << failure;
}

TEST_P(Dialling, ManyPeersKeepsTheirTrafficApart) {
  std::vector<std::pair<Side*, Side*>> pairs(20);
  for (auto& pair : pairs) pair = rig.connect(rig.add(), here);
  for (std::size_t frame = 0; frame < 40; ++frame) {
    for (std::size_t peer = 0; peer < pairs.size(); ++peer) {
      rig.send(*pairs[peer].first, payload(frame, 100 + peer));
      rig.send(*pairs[peer].second, payload(frame, 200 + peer));
    }
  }
  for (std::size_t peer = 0; peer < pairs.size(); ++peer) {
    rig.until([&] { return heard_the_filling(*pairs[peer].second, 40, 100 + peer); });
    rig.until([&] { return heard_the_filling(*pairs[peer].first, 40, 200 + peer); });
  }
}

TEST_P(EveryLink, RegistersMemoryOnlyIfItReachesItNatively) {
  Blob memory(64);
  const bool is_native = can.native_put || can.native_get || can.native_atomics;
  EXPECT_EQ(there.link->register_memory(memory, true) != 0, is_native);
}

class NativeLink : public EveryLink {
 protected:
  using Kind = NativeAccess::Kind;

  void start(Kind kind, std::uint64_t with_key, std::uint64_t offset, std::size_t size, const void* source,
             void* result = nullptr) {
    const NativeAccess access{
        kind, with_key, offset, size, static_cast<const std::byte*>(source), static_cast<std::byte*>(result)};
    rig.until([&] { return near.connection->start_native(access); });
    ++started;
  }
  std::vector<Errc> outcomes() {
    rig.until([&] { return near.native_outcomes.size() >= started; });
    return near.native_outcomes;
  }

  const Blob original = payload(1, 4096);
  Blob memory = original;
  const std::uint64_t key = there.link->register_memory(memory, true);
  std::size_t started = 0;
};

TEST_P(NativeLink, AccessesTakeEffectInOrderWhileTheOwnerStandsStill) {
  there.is_stopped = true;
  const std::array<std::uint64_t, 2> swap{7, 105};
  const std::uint64_t hundred = 100;
  const std::uint64_t five = 5;
  std::array<std::uint64_t, 4> seen{};
  start(Kind::put, key, 16, 8, &hundred);
  if (!can.native_atomics) {
    start(Kind::get, key, 16, 8, nullptr, seen.data());
    for (int more = 0; more < 100; ++more) start(Kind::put, key, 16, 8, more % 2 == 0 ? &hundred : &five);
    start(Kind::get, key, 16, 8, nullptr, &seen[1]);
    EXPECT_EQ(outcomes(), std::vector(started, Errc::ok));
    EXPECT_EQ(seen, (std::array<std::uint64_t, 4>{100, 5}));
    return;
  }
  start(Kind::add, key, 16, 8, &five, seen.data());
  start(Kind::compare_swap, key, 16, 8, swap.data(), &seen[1]);
  start(Kind::compare_swap, key, 16, 8, swap.data(), &seen[2]);
  for (int more = 0; more < 100; ++more) start(Kind::add, key, 16, 8, &five);
  start(Kind::get, key, 16, 8, nullptr, &seen[3]);
  EXPECT_EQ(outcomes(), std::vector(started, Errc::ok));
  EXPECT_EQ(seen, (std::array<std::uint64_t, 4>{100, 105, 7, 507}));
}

TEST_P(NativeLink, ARefusalChangesNothingAndTheConnectionLivesOn) {
  const std::uint64_t read_only = there.link->register_memory(memory, false);
  const std::uint64_t stale = there.link->register_memory(memory, true);
  there.link->deregister_memory(stale);
  const Blob data = payload(2, 8);
  Blob copy(memory.size());
  start(Kind::put, stale, 0, 8, data.data());
  start(Kind::put, key, memory.size() - 7, 8, data.data());
  const Kind update = can.native_atomics ? Kind::add : Kind::put;
  start(update, key, UINT64_MAX - 7, 8, data.data());
  start(Kind::put, read_only, 0, 8, data.data());
  start(update, read_only, 0, 8, data.data());
  start(Kind::get, read_only, 0, copy.size(), nullptr, copy.data());
  EXPECT_EQ(outcomes(), (std::vector{Errc::stale_key, Errc::out_of_range, Errc::out_of_range, Errc::denied,
                                     Errc::denied, Errc::ok}));
  EXPECT_EQ(copy, original);
}

TEST_P(NativeLink, AccessesOfEverySizeArriveWhole) {
  Blob region(3 * mib);
  const std::uint64_t large = there.link->register_memory(region, true);
  for (const std::size_t size : {1UL, 81UL, 1025UL, 8 * kib, 8 * kib + 1, 100'001UL, 3 * mib - 3}) {
    const Blob data = payload(size, size);
    Blob copy(size);
    start(Kind::put, large, 3, size, data.data());
    start(Kind::get, large, 3, size, nullptr, copy.data());
    EXPECT_EQ(outcomes(), std::vector(started, Errc::ok));
    EXPECT_TRUE(copy == data && is_payload(Bytes(region).subspan(3, size), size, size)) << size;
  }
  there.link->deregister_memory(large);
}

TEST_P(NativeLink, ADropLetsGoOfTheBuffers) {
  Blob result(memory.size());
  start(Kind::get, key, 0, result.size(), nullptr, result.data());
  near.connection->drop();
  std::ranges::fill(result, std::byte{9});
  rig.idle();
  EXPECT_EQ(result, Blob(memory.size(), std::byte{9}));
  EXPECT_TRUE(near.native_outcomes.empty());
}

std::vector<std::string> with_proxies(std::vector<std::string> kinds) {
  kinds.insert(kinds.end(), proxy::kinds.begin(), proxy::kinds.end());
  return verbs::kinds_or(kinds);
}

const auto between_two = testing::ValuesIn(with_proxies({"shm", "tcp4", "tcp6", "sim"}));
const auto by_kind = [](const auto& run) { return run.param; };

INSTANTIATE_TEST_SUITE_P(, EveryLink, testing::ValuesIn(with_proxies({"self", "shm", "tcp4", "tcp6", "sim"})),
                         by_kind);
INSTANTIATE_TEST_SUITE_P(, LinkBetweenTwo, between_two, by_kind);
INSTANTIATE_TEST_SUITE_P(, NativeLink, testing::ValuesIn(verbs::kinds_or({"sim"})), by_kind);
INSTANTIATE_TEST_SUITE_P(, Dialling, between_two, by_kind);

}  // namespace
}  // namespace weft::link
