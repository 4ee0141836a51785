#include <gtest/gtest.h>

#include <algorithm>

#include "base/processor.hpp"
#include "sim/cluster.hpp"

namespace weft::fabric {
namespace {

using namespace sim;

constexpr std::size_t large = 200 * kib;
constexpr link::Capabilities frames_only{.max_frame = 4096, .eager_limit = 10'000, .eager_credit = 40'000};

constexpr link::Capabilities with_bodies(link::Capabilities can) {
  can.max_body = 30'000;
  return can;
}
constexpr link::Capabilities with_direct_copy(link::Capabilities can) {
  can.direct_copy = can.shares_memory = true;
  return can;
}

struct Variant {
  const char* name;
  link::Capabilities can;
  Weather weather;
  /// How a large contiguous message must travel. Its frames carry the rest.
  Traffic expected;
  std::size_t data_in_frames = 0;
};

const Variant variants[]{
    {"frames", frames_only, {}, {}, large},
    {"no_credit", {.max_frame = 1000}, {}, {}, large},
    {"smallest_frames", {.eager_limit = 10'000, .eager_credit = 40'000}, {.room = 64}, {}, large},
    {"reluctant_link", frames_only, {.room = 1, .refusal_percent = 50}, {}, large},
    {"bodies", with_bodies(frames_only), {}, {.in_bodies = large}},
    {"direct",
     with_direct_copy(frames_only),
     {},
     {.read_directly = large / 2, .written_directly = large / 2}},
    {"reads_denied", with_direct_copy(frames_only), {.readable_bytes = 0}, {.written_directly = large}},
    {"writes_denied",
     with_direct_copy(frames_only),
     {.writable_bytes = 0},
     {.read_directly = large / 2},
     large / 2},
    {"copies_fail_midway",
     with_direct_copy(frames_only),
     {.readable_bytes = 5000, .writable_bytes = 7000},
     {.read_directly = 5000, .written_directly = 7000},
     large},
    {"copies_fall_back_to_bodies",
     with_bodies(with_direct_copy(frames_only)),
     {.readable_bytes = 0, .writable_bytes = 0},
     {.in_bodies = large}},
};

class Protocol : public testing::TestWithParam<Variant> {
 protected:
  void transfer(const SendOptions& send, const ReceiveOptions& receive, bool receive_first) {
    SCOPED_TRACE(testing::Message() << send.size << " bytes into " << receive.size << ", " << receive_first);
    Received* received = receive_first ? &cluster.receive(1, 0, receive) : nullptr;
    const Sent& sent = cluster.send(0, 1, send);
    cluster.settle();
    if (!receive_first) received = &cluster.receive(1, 0, receive);
    cluster.settle();
    EXPECT_TRUE(sent.ended(Errc::ok)) << sent.outcome;
    EXPECT_TRUE(received->holds(sent)) << received->outcome;
  }

  Cluster cluster{{.can = GetParam().can, .weather = GetParam().weather}};
};

TEST_P(Protocol, ALargeMessageTakesTheBestPathThatWorks) {
  transfer({.size = large}, {.size = large}, true);
  const Traffic& traffic = cluster.network().traffic;
  EXPECT_EQ(traffic.in_bodies, GetParam().expected.in_bodies);
  EXPECT_EQ(traffic.read_directly, GetParam().expected.read_directly);
  EXPECT_EQ(traffic.written_directly, GetParam().expected.written_directly);
  EXPECT_GE(traffic.in_frames, GetParam().data_in_frames);
  EXPECT_LE(traffic.in_frames, GetParam().data_in_frames * 5 / 3 + kib);
  EXPECT_EQ(cluster[0].link_to(Cluster::peer(1)), "sim");
}

TEST(DirectCopies, EachRouteLeavesItsShareOfTheCopyingToEachSide) {
  for (const auto& [route, read, written] : {std::tuple{Route::frames, 0UL, 0UL},
                                             {Route::shared_copy, large / 2, large / 2},
                                             {Route::own_copy, large, 0UL}}) {
    Cluster cluster{{.can = with_direct_copy(frames_only), .first_route = route}};
    const Received& received = cluster.receive(1, 0, {.size = large});
    const Sent& sent = cluster.send(0, 1, {.size = large});
    cluster.settle();
    EXPECT_TRUE(received.holds(sent)) << received.outcome;
    EXPECT_EQ(cluster.network().traffic.read_directly, read);
    EXPECT_EQ(cluster.network().traffic.written_directly, written);
  }
}

TEST(DirectCopies, AreFirstTriedOnAPartOfALongMessageWhichArrivesEvenIfTheyAreDenied) {
  const std::size_t size = last_cache_size() / 4;
  if (size > 32 * mib) GTEST_SKIP() << "messages that outgrow this machine's cache would take gigabytes";
  for (const bool may_read : {true, false}) {
    Cluster cluster{{.can = with_direct_copy({.max_frame = 64 * kib}),
                     .weather = {.readable_bytes = may_read ? SIZE_MAX : 0},
                     .first_route = Route::frames}};
    const Traffic& traffic = cluster.network().traffic;
    for (int message = 0; message < 16 && traffic.read_directly + traffic.written_directly == 0; ++message) {
      const Received& received = cluster.receive(1, 0, {.size = size});
      const Sent& sent = cluster.send(0, 1, {.size = size});
      cluster.settle();
      ASSERT_TRUE(received.holds(sent)) << received.outcome;
    }
    EXPECT_EQ(may_read ? traffic.read_directly : traffic.written_directly, 256 * kib);
  }
}

TEST_P(Protocol, SizesAroundEveryThresholdArriveWhole) {
  for (const std::size_t threshold : {1UL, 16UL, 40UL, 4072UL, 10'000UL, 16 * kib, 30'000UL, 128 * kib}) {
    for (const std::size_t size : {threshold - 1, threshold, threshold + 1}) {
      for (const bool receive_first : {true, false}) {
        transfer({.size = size, .may_skip_queue = receive_first}, {.size = size + 3}, receive_first);
      }
    }
  }
}

TEST_P(Protocol, EitherSideMayBeScattered) {
  for (const std::size_t size : {0, 150, 9000, 140'000}) {
    transfer({.size = size, .spread = Spread::scattered}, {.size = size}, true);
    transfer({.size = size}, {.size = size, .spread = Spread::scattered}, true);
    transfer({.size = size, .spread = Spread::scattered}, {.size = size, .spread = Spread::scattered}, false);
  }
}

TEST_P(Protocol, AShortBufferGetsTheBeginningAndTheSenderNoError) {
  for (const std::size_t size : {10, 9000, 140'000}) {
    for (const std::size_t room : {0UL, size / 3, size - 1}) {
      transfer({.size = size}, {.size = room}, true);
      transfer({.size = size}, {.size = room, .spread = room % 2 ? Spread::scattered : Spread::contiguous},
               false);
    }
  }
}

TEST_P(Protocol, ASynchronousSendWaitsForItsReceive) {
  for (const std::size_t size : {0, 8, 50'000}) {
    const Sent& sent = cluster.send(0, 1, {.size = size, .mode = SendMode::synchronous});
    cluster.settle();
    EXPECT_EQ(cluster[1].probe({}).value().size, size);
    Arrival* claimed = cluster[1].claim({});
    cluster.settle();
    EXPECT_FALSE(sent.is_done());

    const Received& received = cluster.receive(1, 0, {.size = size, .claimed = claimed});
    cluster.settle();
    EXPECT_TRUE(sent.ended(Errc::ok));
    EXPECT_TRUE(received.holds(sent));
  }
}

TEST_P(Protocol, ACancelledSendIsEitherReceivedOrNeverSeen) {
  int cancelled = 0;
  int too_late = 0;
  for (int steps = 0; steps < 60; ++steps) {
    Sent& sent = cluster.send(0, 1, {.size = steps % 2 == 0 ? 9000UL : 20'000UL});
    Received* received = steps % 3 == 0 ? &cluster.receive(1, 0, {.size = 20'000}) : nullptr;
    for (int step = 0; step < steps / 6; ++step) cluster.step();
    cluster[0].cancel(sent);
    cluster[0].cancel(sent);
    cluster.settle();
    if (received == nullptr) received = &cluster.receive(1, 0, {.size = 20'000});
    cluster.settle();
    cluster[1].cancel(*received);
    cluster.settle();

    if (sent.ended(Errc::cancelled)) {
      ++cancelled;
      EXPECT_TRUE(received->ended(Errc::cancelled)) << steps;
    } else {
      ++too_late;
      EXPECT_TRUE(sent.ended(Errc::ok) && received->holds(sent)) << steps;
    }
  }
  EXPECT_GT(cancelled, 0);
  EXPECT_GT(too_late, 0);
}

INSTANTIATE_TEST_SUITE_P(, Protocol, testing::ValuesIn(variants),
                         [](const auto& run) { return run.param.name; });

TEST(Eager, ASmallMessageIsOneFrameAndNeedsNoReceive) {
  Cluster cluster;
  cluster.connect(0, 1);
  int frames = 0;
  cluster.network().tap = [&](EngineId, EngineId, Bytes) { ++frames; };
  const Sent& sent = cluster.send(0, 1, {.size = 200});
  EXPECT_TRUE(sent.is_done());
  cluster.settle();
  EXPECT_EQ(frames, 1);
}

TEST(Eager, AReceiveMayComeBetweenAnyTwoPieces) {
  Cluster cluster({.weather = {.longest_delay = 0, .room = 1}});
  cluster.connect(0, 1);
  for (int pieces = 0; pieces <= 5; ++pieces) {
    const Sent& sent = cluster.send(0, 1, {.size = 1000});
    for (int piece = 0; piece < pieces; ++piece) {
      cluster.turn(0);
      cluster.turn(1);
    }
    const Received& received = cluster.receive(1, 0, {.size = pieces % 2 == 0 ? 1000UL : 300UL});
    cluster.settle();
    EXPECT_TRUE(received.holds(sent)) << pieces;
  }
}

TEST(Eager, TheShortPathNeverOvertakesAQueuedMessage) {
  Cluster cluster({.weather = {.room = 1}});
  cluster.connect(0, 1);
  const Sent& first = cluster.send(0, 1, {.size = 1000});
  cluster.network().weather.room = 100;
  EXPECT_FALSE(cluster[0].try_send(Cluster::peer(1), {}, {}, Delivery::now));
  const Received& received = cluster.receive(1, 0, {.size = 1000});
  cluster.settle();
  EXPECT_TRUE(received.holds(first));
  EXPECT_TRUE(cluster[0].try_send(Cluster::peer(1), {}, {}, Delivery::now));
}

TEST(Credit, BoundsWhatAReceiverHoldsAndComesBackWhole) {
  Cluster cluster;
  constexpr std::size_t messages = 300;
  constexpr std::size_t size = 512;
  for (int round = 0; round < 3; ++round) {
    std::deque<const Sent*> sent;
    for (std::size_t tag = 0; tag < messages; ++tag)
      sent.push_back(&cluster.send(0, 1, {.size = size, .tag = tag}));
    cluster.settle();
    const std::size_t held = size * std::ranges::count_if(sent, &Sent::is_done);
    EXPECT_LE(held, 4096);
    EXPECT_GE(held, 4096 * 3 / 4);

    // Every envelope is there, so a receiver that wants the last message first is not stuck.
    for (std::size_t tag = messages; tag-- > 0;) {
      const Received& received = cluster.receive(1, 0, {.size = size, .tag = tag});
      cluster.settle();
      ASSERT_TRUE(received.holds(*sent[tag]) && sent[tag]->ended(Errc::ok)) << tag;
    }
  }
}

TEST(Withdraw, AClaimedMessageStaysWithItsReceiver) {
  Cluster cluster;
  Sent& sent = cluster.send(0, 1, {.size = 5000});
  cluster.settle();
  Arrival* claimed = cluster[1].claim({});
  cluster[0].cancel(sent);
  cluster.settle();
  EXPECT_FALSE(sent.is_done());
  const Received& received = cluster.receive(1, 0, {.size = 5000, .claimed = claimed});
  cluster.settle();
  EXPECT_TRUE(sent.ended(Errc::ok) && received.holds(sent));
}

TEST(Withdraw, TakesBackOnlyThatSendersOffer) {
  Cluster cluster({.engines = 3});
  const Sent& kept = cluster.send(1, 0, {.size = 5000});
  cluster.settle();
  Sent& withdrawn = cluster.send(2, 0, {.size = 5000});
  cluster.settle();
  ASSERT_EQ(kept.ticket, withdrawn.ticket);
  cluster[2].cancel(withdrawn);
  cluster.settle();
  const Received& received = cluster.receive(0, any_source, {.size = 5000});
  cluster.settle();
  EXPECT_TRUE(withdrawn.ended(Errc::cancelled) && received.holds(kept));
}

TEST(Callback, MayEnterTheEngineAndPostItsOperationAgain) {
  struct Repeater : Send {
    Engine* engine;
    int left;
  } repeater{{}, nullptr, 100};
  Cluster cluster;
  repeater.engine = &cluster[0];
  repeater.peer = Cluster::peer(1);
  repeater.mode = SendMode::synchronous;
  repeater.on_done = [](Operation& operation) {
    auto& self = static_cast<Repeater&>(operation);
    const Entry entry = self.engine->enter();
    if (--self.left > 0) self.engine->post(self);
  };
  cluster[0].post(repeater);
  for (int message = 0; message < 100; ++message) cluster.receive(1, 0);
  cluster.settle();
  EXPECT_EQ(repeater.left, 0);
  EXPECT_TRUE(cluster.receives().back().ended(Errc::ok));
}

TEST(Peers, ConnectOnFirstUseAndOnlyOnceWhenAllDialTogether) {
  for (std::uint64_t seed = 0; seed < 30; ++seed) {
    Cluster cluster({.engines = 3, .seed = seed, .weather = {.longest_delay = seed}});
    const Sent& there = cluster.send(0, 1);
    for (std::uint64_t step = 0; step < seed % 5; ++step) cluster.step();
    const Sent& back = cluster.send(1, 0);
    const Received& at_one = cluster.receive(1, 0);
    const Received& at_zero = cluster.receive(0, 1);
    cluster.settle();
    EXPECT_TRUE(at_one.holds(there) && at_zero.holds(back)) << "seed " << seed;
    EXPECT_EQ(cluster[0].ended_among(every_peer), no_peer);
    EXPECT_EQ(cluster[0].link_to(Cluster::peer(2)), "");
  }
}

TEST(Peers, ACallerThatIsAddedLaterKeepsItsIdAndGainsItsAddress) {
  Cluster cluster({.engines = 1, .can = with_direct_copy(frames_only)});
  const auto make = [&](const link::Context& context) {
    return cluster.network().make_link(context, with_direct_copy(frames_only));
  };
  const auto stranger = Engine::create({.links = {{"sim", make}}}).value();
  stranger->wake(stranger->add_peer(cluster[0].address()));
  cluster.settle();
  EXPECT_EQ(cluster[0].link_to(Cluster::peer(1)), "sim");
  EXPECT_EQ(cluster[0].add_peer(stranger->address()), Cluster::peer(1));
  EXPECT_TRUE(
      std::ranges::equal(cluster[0].address_of(Cluster::peer(1)).bytes(), stranger->address().bytes()));
}

TEST(Address, SurvivesTheWireAndRefusesACutInAnyField) {
  Address address(EngineId{7});
  address.add("one", payload(1, 5));
  const std::size_t after_one = address.bytes().size();
  address.add("two", payload(2, 9));

  const Address parsed = Address::parse(address.bytes()).value();
  EXPECT_EQ(parsed.engine(), EngineId{7});
  EXPECT_TRUE(std::ranges::equal(parsed.for_link("two").value(), payload(2, 9)));
  EXPECT_FALSE(parsed.for_link("three"));
  for (std::size_t size = 0; size < address.bytes().size(); ++size) {
    const bool between_links = size == sizeof(EngineId) || size == after_one;
    EXPECT_EQ(Address::parse(address.bytes().first(size)).has_value(), between_links) << size;
  }
}

TEST(Simulation, RepeatsItselfForOneSeedAndDiffersForAnother) {
  const auto history = [](std::uint64_t seed) {
    std::vector<std::tuple<Instant, EngineId, EngineId, std::byte>> frames;
    Cluster cluster({.engines = 3, .seed = seed, .weather = {.refusal_percent = 20}});
    cluster.network().tap = [&](EngineId from, EngineId to, Bytes frame) {
      frames.emplace_back(cluster.network().clock.now(), from, to, frame[0]);
    };
    for (int from = 0; from < 3; ++from) {
      cluster.send(from, (from + 1) % 3, {.size = 3000});
      cluster.receive(from, any_source, {.size = 3000});
    }
    cluster.settle();
    return frames;
  };
  EXPECT_TRUE(history(1) == history(1));
  EXPECT_FALSE(history(1) == history(2));
}

}  // namespace
}  // namespace weft::fabric
