// A reset loses nothing and doubles nothing, wherever it strikes.

#include <gtest/gtest.h>
#include <sys/socket.h>

#include <set>

#include "link/tcp/relay.hpp"

namespace weft::link {
namespace {

using namespace std::chrono_literals;
using sim::payload;

struct Relayed {
  explicit Relayed(Duration host_timeout = 15s) : rig("tcp4", host_timeout) {}

  void connect() {
    here.dial(there.id, relay.address());
    rig.until([&] { return !here.sides.empty() && !there.sides.empty(); });
  }

  Rig rig;
  Station& here = rig.add();
  Station& there = rig.add();
  Station& router = rig.add();
  Relay relay{there, router.poller};
};

/// What one side sends, which is then what the other must have heard.
struct Script {
  bool send_next(const Side& side) {
    if (next == items.size()) return true;
    const bool has_body = with_body.contains(next);
    if (has_body ? side.connection->send_body(items[next], items[next + 1])
                 : side.try_send(items[next], Delivery::may_gather))
      next += has_body ? 2 : 1;
    return false;
  }
  void add(std::size_t size, std::size_t body_size = 0) {
    if (body_size != 0) with_body.insert(items.size());
    items.push_back(payload(items.size(), size));
    if (body_size != 0) items.push_back(payload(items.size(), body_size));
  }

  std::vector<Blob> items;
  std::set<std::size_t> with_body;
  std::size_t next = 0;
};

// Both sides send and close. True if each heard just what the other sent, on one connection.
testing::AssertionResult exchange(Relayed& pair, std::array<Script, 2>& scripts) {
  pair.connect();
  const std::array sides{&pair.here.sides.front(), &pair.there.sides.front()};
  pair.rig.until([&] {
    const bool first_is_done = scripts[0].send_next(*sides[0]);
    return scripts[1].send_next(*sides[1]) && first_is_done;
  });
  for (const Side* side : sides) side->connection->close();
  pair.rig.until([&] { return sides[0]->end && sides[1]->end; });
  for (const int side : {0, 1}) {
    if (sides[side]->heard != scripts[1 - side].items || sides[side]->end->code != Errc::peer_closed) {
      return testing::AssertionFailure()
             << "side " << side << " heard " << sides[side]->heard.size() << " of "
             << scripts[1 - side].items.size() << ": " << sides[side]->end->message;
    }
  }
  return testing::AssertionResult(pair.here.sides.size() + pair.there.sides.size() == 2 &&
                                  pair.here.failed_dials.empty());
}

std::array<Script, 2> short_scripts() {
  std::array<Script, 2> scripts;
  for (Script& script : scripts) {
    script.add(3);
    script.add(2, 20);
    script.add(1);
  }
  return scripts;
}

TEST(Resuming, AfterAResetAtAnyByteFromTheFirstHelloToTheLastAcknowledgement) {
  for (std::size_t byte = 1;; ++byte) {
    Relayed pair;
    pair.relay.allowance = byte;
    std::array<Script, 2> scripts = short_scripts();
    ASSERT_TRUE(exchange(pair, scripts)) << "at byte " << byte;
    if (pair.relay.resets != 0) continue;
    EXPECT_GT(byte, 400);
    break;
  }
}

TEST(Resuming, AgainAndAgainUnderLoadBothWaysWhoeverSeesTheReset) {
  for (std::uint64_t seed = 1; seed <= 3; ++seed) {
    sim::Dice dice(seed);
    Relayed pair;
    std::array<Script, 2> scripts;
    for (Script& script : scripts) {
      for (int item = 0; item < 150; ++item)
        script.add(1 + dice.below(dice.one_of({100UL, 64 * kib})),
                   dice.below(20) == 0 ? 1 + dice.below(mib) : 0);
    }
    pair.relay.allowance = 1000;
    pair.relay.next_allowance = [&] {
      // Both ends see a reset in a handshake, or the dialler would wait for the kernel's probe.
      const bool is_long = dice.below(2) == 0;
      pair.relay.told_next =
          is_long ? dice.one_of({Relay::Told::both, Relay::Told::dialler, Relay::Told::listener})
                  : Relay::Told::both;
      return is_long ? 1000 + dice.below(600 * kib) : 1 + dice.below(400);
    };
    ASSERT_TRUE(exchange(pair, scripts)) << "seed " << seed;
    EXPECT_GT(pair.relay.resets, 20);
  }
}

TEST(Resuming, ABodyGoesOnAtTheByteWhereItStopped) {
  Relayed pair;
  std::array<Script, 2> scripts;
  scripts[0].add(8, 8 * mib);
  pair.relay.allowance = 6 * mib;
  ASSERT_TRUE(exchange(pair, scripts));
  EXPECT_EQ(pair.relay.resets, 1);
  EXPECT_LT(pair.relay.bytes_passed, 10 * mib);
}

TEST(Resuming, WaitsForAPeerThatIsStoppedLongerThanTheHostTimeout) {
  for (const bool stops_dialler : {true, false}) {
    Relayed pair(100ms);
    pair.connect();
    Station& stopped = stops_dialler ? pair.here : pair.there;
    Side& running = (stops_dialler ? pair.there : pair.here).sides[0];
    stopped.is_stopped = true;
    pair.relay.reset_all();
    ASSERT_TRUE(running.try_send(payload(0, 8)));
    const Instant later = real_clock().now() + 400ms;
    pair.rig.until([&] { return real_clock().now() > later; });
    ASSERT_FALSE(running.end) << running.end->message;
    stopped.is_stopped = false;
    pair.rig.until([&] { return heard_the_filling(stopped.sides[0], 1, 8); });
  }
}

void reset_our_calls_to(std::uint16_t port) {
  for (int socket = 0; socket < 1024; ++socket) {
    const sockaddr nowhere{.sa_family = AF_UNSPEC};
    if (net::far_end_of(socket).value_or(net::Endpoint{}).port != port) continue;
    ASSERT_EQ(::connect(socket, &nowhere, sizeof nowhere), 0);
  }
}

TEST(Resuming, IsOverWhenThePeerIsNoLongerThereWhicheverEndDialled) {
  for (const bool loses_dialler : {true, false}) {
    Rig rig("tcp4");
    Station& here = rig.add();
    Station& there = rig.add();
    const auto [near, far] = rig.connect(here, there);
    Side& survivor = loses_dialler ? *far : *near;
    Station& lost = loses_dialler ? here : there;
    lost.is_stopped = true;
    lost.link->stop_listening();
    reset_our_calls_to(load<net::Endpoint>(there.link->address().data()).port);
    rig.until([&] { return survivor.end.has_value(); });
    EXPECT_EQ(survivor.end->code, Errc::peer_failed);
    EXPECT_NE(survivor.end->message.find("takes no new one"), std::string::npos) << survivor.end->message;
  }
}

TEST(Resuming, ARecordingOfATrueCallIsDroppedAndTheConnectionLivesOn) {
  Relayed pair;
  pair.connect();
  const Blob& recording = pair.relay.from_latest_dialler;
  const Fd caller = net::start_connecting(load<net::Endpoint>(pair.there.link->address().data())).value();
  pair.rig.until([&] { return ::send(caller.get(), recording.data(), recording.size(), MSG_NOSIGNAL) > 0; });
  std::array<std::byte, kib> answer{};
  pair.rig.until([&] {
    return is_readable(caller.get()) && ::recv(caller.get(), answer.data(), answer.size(), 0) <= 0;
  });
  pair.rig.send(pair.here.sides[0], payload(0, 8));
  pair.rig.until([&] { return heard_the_filling(pair.there.sides[0], 1, 8); });
  EXPECT_EQ(pair.there.sides.size(), 1);
}

TEST(Resuming, IsTurnedDownByAPeerThatHasDroppedTheConnection) {
  for (const bool dialler_drops : {true, false}) {
    Relayed pair;
    pair.connect();
    pair.relay.reset_all();
    (dialler_drops ? pair.here : pair.there).sides[0].connection->drop();
    const Side& other = (dialler_drops ? pair.there : pair.here).sides[0];
    pair.rig.until([&] { return other.end.has_value(); });
    EXPECT_EQ(other.end->code, Errc::peer_closed);
  }
}

}  // namespace
}  // namespace weft::link
