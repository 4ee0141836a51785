#include <gtest/gtest.h>

#include <algorithm>

#include "sim/cluster.hpp"

namespace weft::fabric {
namespace {

using namespace sim;

constexpr PeerId zero{0};
constexpr PeerId one{1};

struct Transfer {
  Sent* sent;
  Received* received;
};

/// One message of each protocol, each way, with its receive posted.
std::vector<Transfer> start_swapping(Cluster& cluster) {
  std::vector<Transfer> transfers;
  for (const int from : {0, 1}) {
    for (const std::size_t size : {8, 900, 0, 20'000, 132'000}) {
      const SendMode mode = size == 0 ? SendMode::synchronous : SendMode::standard;
      transfers.push_back({&cluster.send(from, 1 - from, {.size = size, .tag = size, .mode = mode}),
                           &cluster.receive(1 - from, from, {.size = size, .tag = size})});
    }
  }
  return transfers;
}

struct Path {
  const char* name;
  link::Capabilities can;
};

const Path paths[]{
    {"frames", {.max_frame = 20'000, .eager_limit = 30'000, .eager_credit = 30'000}},
    {"bodies", {.max_frame = 256, .max_body = 50'000, .eager_limit = 1000, .eager_credit = 4000}},
    {"direct", {.max_frame = 256, .eager_limit = 1000, .eager_credit = 4000, .direct_copy = true}},
};

class AtEveryStep : public testing::TestWithParam<Path> {
 protected:
  /// Replays one run, a step further each time, until it gets to its end before `interrupt` is called.
  template <class Interrupt>
  void replay(const Interrupt& interrupt) {
    bool finished = false;
    for (int steps = 0; !finished && !HasFailure(); ++steps) {
      SCOPED_TRACE(testing::Message() << "after " << steps << " steps");
      Cluster cluster({.can = GetParam().can, .weather = {.longest_delay = 2, .room = 4}});
      const std::vector<Transfer> transfers = start_swapping(cluster);
      for (int step = 0; step < steps; ++step) cluster.step();
      finished = std::ranges::all_of(cluster.sends(), &Sent::is_done) &&
                 std::ranges::all_of(cluster.receives(), &Received::is_done);
      interrupt(cluster, transfers);
    }
  }
};

TEST_P(AtEveryStep, ADeathCompletesEachOperationOnceAndNeverWithWrongData) {
  replay([](Cluster& cluster, const std::vector<Transfer>& transfers) {
    cluster.kill(0);
    cluster.settle();
    const Errc failure = cluster[1].failure_of(zero).code;
    EXPECT_TRUE(failure == Errc::peer_failed || failure == Errc::unreachable) << failure;
    for (const auto [sent, received] : transfers) {
      const bool by_the_dead = sent->envelope.source == 0;
      EXPECT_TRUE(sent->ended(Errc::ok) || sent->ended(by_the_dead ? Errc::peer_closed : failure));
      EXPECT_TRUE(received->holds(*sent) || received->ended(by_the_dead ? failure : Errc::peer_closed));
      if (sent->mode == SendMode::synchronous && sent->ended(Errc::ok)) {
        EXPECT_TRUE(received->holds(*sent));
      }
    }
  });
}

TEST_P(AtEveryStep, ACloseDeliversAllThatHasAReceive) {
  replay([](Cluster& cluster, const std::vector<Transfer>& transfers) {
    cluster.close(0);
    cluster.settle();
    EXPECT_TRUE(cluster.has_closed(0));
    EXPECT_EQ(cluster[1].failure_of(zero).code, Errc::peer_closed);
    for (const auto [sent, received] : transfers) {
      if (sent->envelope.source == 0) {
        EXPECT_TRUE(sent->ended(Errc::ok) && received->holds(*sent)) << sent->data.size << " bytes";
      } else {
        EXPECT_TRUE(sent->ended(Errc::ok) || sent->ended(Errc::peer_closed));
        EXPECT_TRUE((received->holds(*sent) && sent->ended(Errc::ok)) || received->ended(Errc::peer_closed));
      }
    }
  });
}

INSTANTIATE_TEST_SUITE_P(, AtEveryStep, testing::ValuesIn(paths),
                         [](const auto& run) { return run.param.name; });

/// Random traffic, in which engines leave at random times in the given way.
void run_with_leavers(Cluster& cluster, Dice& dice, void (Cluster::*leave)(int)) {
  std::vector<Transfer> transfers;
  std::vector<bool> has_left(cluster.size());
  for (std::uint64_t tag = 0; tag < 60; ++tag) {
    const auto from = static_cast<int>(dice.below(cluster.size()));
    const auto to = static_cast<int>(dice.below(cluster.size()));
    const std::size_t size = dice.below(dice.one_of({30, 3000, 40'000}));
    if (has_left[from] || has_left[to]) continue;
    transfers.push_back({&cluster.send(from, to, {.size = size, .tag = tag}), nullptr});
    for (auto steps = dice.below(6); steps > 0; --steps) cluster.step();
    transfers.back().received = &cluster.receive(to, from, {.size = size, .tag = tag});
    if (dice.percent(15)) cluster[from].cancel(*transfers.back().sent);
    if (dice.percent(8)) {
      const int leaver = dice.one_of({from, to});
      has_left[leaver] = true;
      (cluster.*leave)(leaver);
    }
  }
  cluster.settle();
  for (int index = 0; index < cluster.size(); ++index) cluster.close(index);
  cluster.settle();
  for (const auto [sent, received] : transfers) {
    EXPECT_EQ(sent->completions, 1) << "message " << sent->id;
    EXPECT_EQ(received->completions, 1) << "message " << sent->id;
    EXPECT_TRUE(received->outcome != Errc::ok || (received->holds(*sent) && sent->outcome != Errc::cancelled))
        << "message " << sent->id;
  }
}

TEST(Death, OfAnyEnginesAtAnyTimeLeavesNothingPending) {
  for (std::uint64_t seed = 0; seed < 100 && !HasFailure(); ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    Cluster cluster(random_options(5, seed));
    Dice dice(seed);
    run_with_leavers(cluster, dice, &Cluster::kill);
  }
}

TEST(Close, OfAnyEnginesAtAnyTimeIsNeverTakenForADeath) {
  for (std::uint64_t seed = 0; seed < 100 && !HasFailure(); ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    Cluster cluster(random_options(5, seed));
    Dice dice(seed);
    run_with_leavers(cluster, dice, &Cluster::close);
    for (int index = 0; index < cluster.size(); ++index) {
      EXPECT_TRUE(cluster.has_closed(index));
      for (int other = 0; other < cluster.size(); ++other) {
        EXPECT_NE(cluster[index].failure_of(Cluster::peer(other)).code, Errc::peer_failed)
            << index << ", " << other;
      }
    }
  }
}

TEST(Death, FailsTheReceivesThatDependOnThatPeerAndNoOthers) {
  Cluster cluster({.engines = 3});
  cluster.connect(0, 1);
  const Received& from_it = cluster.receive(0, 1);
  const Received& from_anyone = cluster.receive(0, any_source, {.depends_on = every_peer});
  const Received& patient = cluster.receive(0, any_source);
  const Received& from_another = cluster.receive(0, 2);
  cluster.kill(1);
  cluster.settle();
  EXPECT_TRUE(from_it.ended(Errc::peer_failed) && from_anyone.ended(Errc::peer_failed));
  EXPECT_EQ(from_anyone.message.peer, one);

  const Received& late = cluster.receive(0, 1);
  const Sent& late_send = cluster.send(0, 1);
  const Sent& first = cluster.send(2, 0);
  const Sent& second = cluster.send(2, 0);
  cluster.settle();
  EXPECT_TRUE(late.ended(Errc::peer_failed) && late_send.ended(Errc::peer_failed));
  EXPECT_TRUE(patient.holds(first) && from_another.holds(second));
}

TEST(Death, LeavesWholeMessagesReceivableAndFailsTheRest) {
  Cluster cluster({.weather = {.longest_delay = 0}});
  const Sent& whole = cluster.send(1, 0, {.size = 100, .tag = 1});
  cluster.send(1, 0, {.size = 5000, .tag = 2});
  cluster.settle();
  cluster.network().weather.room = 1;
  cluster.send(1, 0, {.size = 1000, .tag = 3});
  cluster.turn(1);
  cluster.turn(0);
  ASSERT_TRUE(cluster[0].probe({.tag = 3, .source = 1}));
  cluster.kill(1);
  cluster.settle();

  const Received& offered = cluster.receive(0, any_source, {.size = 5000, .tag = 2});
  const Received& cut_short = cluster.receive(0, any_source, {.size = 1000, .tag = 3});
  const Received& received = cluster.receive(0, 1, {.size = 100, .tag = 1});
  cluster.settle();
  EXPECT_TRUE(received.holds(whole));
  EXPECT_TRUE(offered.ended(Errc::peer_failed) && cut_short.ended(Errc::peer_failed));
}

TEST(Death, MayBeNewsFromOutsideAndTheFirstCauseSticks) {
  Cluster cluster;
  const Received& received = cluster.receive(0, 1);
  cluster[0].declare_dead(one, "it was killed");
  cluster[0].declare_dead(one, "it exited");
  cluster.settle();
  EXPECT_TRUE(received.ended(Errc::peer_failed));
  EXPECT_EQ(cluster[0].failure_of(one).message, "it was killed");
}

TEST(Death, IsNotConcludedFromSilence) {
  Cluster cluster;
  const Sent& sent = cluster.send(0, 1, {.size = 5000});
  const Received& received = cluster.receive(1, 0, {.size = 5000});
  for (int step = 0; step < 30; ++step) {
    for (int hour = 0; hour < 3; ++hour) {
      cluster.network().clock.advance(std::chrono::hours(1));
      cluster.turn(step % 2);
    }
  }
  cluster.settle();
  EXPECT_TRUE(sent.ended(Errc::ok) && received.holds(sent));
}

TEST(Close, FailsWhatNobodyHasMatchedAndSparesWildcardsElsewhere) {
  Cluster cluster;
  const Sent& eager = cluster.send(0, 1);
  const Sent& offer = cluster.send(0, 1, {.size = 5000});
  const Received& waiting = cluster.receive(0, any_source);
  const Received& wildcard = cluster.receive(1, any_source, {.tag = 9, .depends_on = every_peer});
  cluster.close(0);
  cluster.settle();
  EXPECT_TRUE(offer.ended(Errc::peer_closed) && waiting.ended(Errc::peer_closed));
  EXPECT_FALSE(wildcard.is_done());

  const Received& first = cluster.receive(1, 0);
  const Received& second = cluster.receive(1, 0, {.size = 5000});
  const Sent& to_the_closed = cluster.send(1, 0);
  const Sent& from_the_closed = cluster.send(0, 0);
  cluster.settle();
  EXPECT_TRUE(first.holds(eager) && second.ended(Errc::peer_closed));
  EXPECT_TRUE(to_the_closed.ended(Errc::peer_closed) && from_the_closed.ended(Errc::peer_closed));
}

TEST(Close, SeesACallThroughThatThePeerMayHaveAccepted) {
  Cluster cluster;
  cluster[0].cancel(cluster.send(0, 1));
  cluster.close(0);
  cluster.settle();
  EXPECT_EQ(cluster[1].failure_of(zero).code, Errc::peer_closed);
}

TEST(Close, TakesNoOfferAfterItsGoodbye) {
  Cluster cluster;
  Sent& sent = cluster.send(1, 0, {.size = 0, .mode = SendMode::synchronous});
  cluster.settle();
  cluster.close(0);
  cluster.turn(0);
  const Received& received = cluster.receive(0, 1);
  cluster[1].cancel(sent);
  cluster.settle();
  EXPECT_TRUE(sent.ended(Errc::cancelled) && received.ended(Errc::peer_closed));
}

/// Engine 0 has a message on offer to engine 1, and is pulling one from it. Engine 1 stands still.
class BadFrame : public testing::Test {
 protected:
  static constexpr std::size_t size = 20'000;

  struct Scene {
    Scene() {
      cluster.connect(0, 1);
      cluster.send(1, 0, {.size = size});
      cluster.settle();
      sent = &cluster.send(0, 1, {.size = size});
      received = &cluster.receive(0, 1, {.size = size});
      cluster.turn(0);
    }

    void inject(Bytes frame, Bytes body = {}) {
      cluster.network().inject(Cluster::id(1), Cluster::id(0), frame, body);
      cluster.turn(0);
    }
    template <class Header>
    void inject(const Header& header, std::size_t more) {
      inject(WireWriter().put(header).put_raw(payload(0, more)).bytes());
    }
    void control(const ControlFrame& frame) { inject(frame, 0); }
    void eager(std::size_t whole, std::size_t first) {
      inject(EagerHeader::of(FrameKind::eager, {.tag = 5}, whole), first);
    }

    void expect_only_that_connection_to_end() {
      EXPECT_NE(cluster[0].failure_of(one).message.find("broke the protocol"), std::string::npos);
      const Sent& other = cluster.send(2, 0, {.size = size});
      const Received& from_other = cluster.receive(0, 2, {.size = size});
      cluster.settle();
      EXPECT_TRUE(sent->ended(Errc::peer_failed) && received->ended(Errc::peer_failed));
      EXPECT_TRUE(from_other.holds(other));
    }

    Cluster cluster{{.engines = 3,
                     .can = {.max_frame = 256, .max_body = 4096, .eager_limit = 1000, .eager_credit = 1000},
                     .weather = {.longest_delay = 0}}};
    Sent* sent;
    Received* received;
  };
};

TEST_F(BadFrame, EndsThatConnectionAndNoOther) {
  using Kind = FrameKind;
  static const Blob body = payload(0, 100);
  const std::pair<const char*, void (*)(Scene&)> cases[]{
      {"empty", [](Scene& s) { s.inject(Bytes()); }},
      {"shorter than a header", [](Scene& s) { s.inject(Kind::eager, header_size - 2); }},
      {"short control", [](Scene& s) { s.inject(Kind::wake, sizeof(ControlFrame) - 2); }},
      {"short offer", [](Scene& s) { s.inject(Kind::offer, header_size); }},
      {"kind zero", [](Scene& s) { s.control({}); }},
      {"unknown kind", [](Scene& s) { s.control({.kind = Kind{200}}); }},
      {"eager longer than it says", [](Scene& s) { s.eager(4, 5); }},
      {"eager beyond credit", [](Scene& s) { s.eager(1001, 0); }},
      {"eagers beyond credit", [](Scene& s) { s.eager(200, 200), s.eager(801, 0); }},
      {"eager inside eager", [](Scene& s) { s.eager(20, 10), s.eager(1, 1); }},
      {"offer inside eager", [](Scene& s) { s.eager(20, 10), s.control({.kind = Kind::offer}); }},
      {"negative source", [](Scene& s) { s.inject(EagerHeader::of(Kind::eager, {.source = -2}, 0), 0); }},
      {"offer's negative source",
       [](Scene& s) { s.inject(EagerHeader::of(Kind::offer, {.source = -1}, 0), 24); }},
      {"more of nothing", [](Scene& s) { s.inject(DataHeader{Kind::more}, 0); }},
      {"too much more", [](Scene& s) { s.eager(20, 10), s.inject(DataHeader{Kind::more}, 11); }},
      {"data for nobody", [](Scene& s) { s.inject(DataHeader{Kind::data, {}, Ticket{99}}, 8); }},
      {"data past the end",
       [](Scene& s) { s.inject(DataHeader{Kind::data, {}, s.received->ticket, size - 7}, 8); }},
      {"data that wraps",
       [](Scene& s) { s.inject(DataHeader{Kind::data, {}, s.received->ticket, ~3UL}, 8); }},
      {"body past the end",
       [](Scene& s) { s.inject(bytes_of(DataHeader{Kind::data, {}, s.received->ticket, size - 99}), body); }},
      {"body of no data",
       [](Scene& s) { s.inject(bytes_of(DataHeader{Kind::more, {}, s.received->ticket}), body); }},
      {"too much placed",
       [](Scene& s) {
         s.control({.kind = Kind::placed, .receive = s.received->ticket, .length = size + 1});
       }},
      {"pull of nobody", [](Scene& s) { s.control({.kind = Kind::pull, .length = 1}); }},
      {"pull of nothing", [](Scene& s) { s.control({.kind = Kind::pull, .send = s.sent->ticket}); }},
      {"pull past the end",
       [](Scene& s) {
         s.control({.kind = Kind::pull, .send = s.sent->ticket, .offset = 1, .length = size});
       }},
      {"pull that wraps",
       [](Scene& s) {
         s.control({.kind = Kind::pull, .send = s.sent->ticket, .offset = ~0UL, .length = 2});
       }},
      {"pulled twice",
       [](Scene& s) {
         s.control({.kind = Kind::pull, .send = s.sent->ticket, .length = size});
         s.control({.kind = Kind::pull, .send = s.sent->ticket, .length = size});
       }},
      {"taken while we send",
       [](Scene& s) {
         s.control({.kind = Kind::pull, .send = s.sent->ticket, .length = size});
         s.control({.kind = Kind::taken, .send = s.sent->ticket});
       }},
      {"taken with a stale ticket",
       [](Scene& s) {
         s.control(
             {.kind = Kind::taken, .send = Ticket{static_cast<std::uint64_t>(s.sent->ticket) + (1UL << 32)}});
       }},
      {"withdrawn unasked", [](Scene& s) { s.control({.kind = Kind::withdrawn, .send = s.sent->ticket}); }},
      {"credit never spent", [](Scene& s) { s.control({.kind = Kind::credit, .length = 1}); }},
      {"pong unasked", [](Scene& s) { s.control({.kind = Kind::pong}); }},
  };
  for (const auto& [name, misbehave] : cases) {
    SCOPED_TRACE(name);
    Scene scene;
    misbehave(scene);
    scene.expect_only_that_connection_to_end();
  }
}

TEST_F(BadFrame, OfAnyPlausibleFieldsNeverCompletesAnOperationTwice) {
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    Dice dice(seed);
    Scene scene;
    const auto number = [&] {
      return dice.one_of<std::uint64_t>({0, 1, 100, size / 2, size, size + 1, ~0UL});
    };
    const auto ticket = [&] {
      return dice.one_of({scene.sent->ticket, scene.received->ticket, Ticket{number()}});
    };
    for (int frames = 0; frames < 20 && scene.cluster[0].failure_of(one).code == Errc::ok; ++frames) {
      const auto kind = static_cast<FrameKind>(1 + dice.below(static_cast<int>(FrameKind::pong)));
      scene.inject(
          ControlFrame{kind, dice.percent(50), {}, ticket(), ticket(), number(), number(), bad_address},
          dice.one_of({0, 0, 76}));
    }
    scene.cluster.kill(1);
    scene.cluster.settle();
    ASSERT_EQ(scene.sent->completions, 1) << "seed " << seed;
    ASSERT_EQ(scene.received->completions, 1) << "seed " << seed;
  }
}

}  // namespace
}  // namespace weft::fabric
