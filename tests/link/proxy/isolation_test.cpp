// What one client or one of its peers does must not reach the others.

#include <gmock/gmock.h>
#include <sys/socket.h>

#include "link/proxy/agent.hpp"
#include "link/proxy/host.hpp"
#include "link/proxy/proxy_link.hpp"
#include "link/proxy/relay.hpp"
#include "link/rig.hpp"

namespace weft::link::proxy {
namespace {

using sim::payload;
using testing::HasSubstr;

class ProxiedClients : public testing::Test {
 protected:
  Station& add() { return rig.add_made_by(host.link_for({}).make); }

  void expect_to_work(const std::pair<Side*, Side*>& sides) {
    sides.second->heard.clear();
    constexpr std::size_t rounds = 2 * segment_count;
    for (std::size_t round = 0; round < rounds; ++round) {
      rig.until([&] { return sides.first->connection->send_body(payload(round, 9000), body); });
    }
    rig.until([&] { return sides.second->heard.size() == 2 * rounds; });
    EXPECT_TRUE(sim::is_payload(sides.second->heard[2 * rounds - 2], rounds - 1, 9000));
    EXPECT_EQ(sides.second->heard.back(), body);
  }

  const Blob body = payload(1, 20'000);
  Host host{options_for_kind("proxy_tcp")};
  Rig rig{"tcp4"};
  Station& client = add();
};

TEST_F(ProxiedClients, OneThatStopsReadingHoldsUpNobodyAndLosesNothing) {
  Station& slow = add();
  const auto [to_slow, at_slow] = rig.connect(client, slow);
  const auto to_other = rig.connect(client, add());
  slow.is_stopped = true;
  const std::size_t count = rig.fill_to_the_brim(*to_slow, 50'000);
  expect_to_work(to_other);
  slow.is_stopped = false;
  rig.until([&, side = at_slow] { return side->heard.size() >= count; });
  EXPECT_TRUE(heard_the_filling(*at_slow, count, 50'000));
}

TEST_F(ProxiedClients, PeersThatStopInMidTransferLeaveSegmentsForTheOthers) {
  for (int peer = 0; peer < 10; ++peer) {
    Station& stopped = rig.add();
    client.dial(stopped.id, address_of(*stopped.link));
    rig.until([&] { return std::ssize(client.sides) > peer; });
    stopped.is_stopped = true;
    int taken = 0;
    while (client.sides.back().connection->send_body(payload(0, 8), body)) ++taken;
    EXPECT_EQ(taken, peer < 4 ? 8 : 1);
  }
  expect_to_work(rig.connect(client, add()));
}

TEST_F(ProxiedClients, EachHasMemoryOfItsOwn) {
  const Station& bystander = add();
  const Blob secret = payload(7, 64);
  const auto [near, far] = rig.connect(client, add());
  rig.send(*near, secret);
  rig.until([side = far] { return !side->heard.empty(); });
  const auto has_secret = [&](const Station& station) {
    const Mapping& memory = grant_of(*station.link).memory;
    return ::memmem(memory.data(), memory.size(), secret.data(), secret.size()) != nullptr;
  };
  EXPECT_TRUE(has_secret(client));
  EXPECT_FALSE(has_secret(bystander));
}

TEST_F(ProxiedClients, OneThatGarblesItsMemoryIsCutOffAlone) {
  const auto others = rig.connect(client, add());
  const std::vector<Record> nonsense{{.kind = Kind::frame, .size = UINT32_MAX},
                                     {.kind = Kind::frame, .connection = 1, .size = 100'000},
                                     {.kind = Kind::frame, .connection = 1},
                                     {Kind::body, segment_count, 1, 8, 8},
                                     {Kind::body, 0, 1, segment_size + 1, 8},
                                     {Kind::release, 3},
                                     {Kind::dial},
                                     {Kind::credit},
                                     {Kind{200}}};
  for (const Record& record : nonsense) {
    Station& wild = add();
    const auto [own, peers] = rig.connect(wild, client);
    Lane& lane = grant_of(*wild.link).memory.at<Layout>(0)->to_proxy;
    store(&lane.ring[lane.written], record);
    lane.written += footprint(record.size);
    ::send(grant_of(*wild.link).socket.get(), "", 1, MSG_NOSIGNAL);
    rig.until([&, side = peers] { return wild.loss && side->end; });
    EXPECT_TRUE(own->end);
  }
  expect_to_work(others);
}

TEST_F(ProxiedClients, TheProxysEndEndsEveryConnectionAndDialAndTheLink) {
  Side& near = *rig.connect(client, add()).first;
  Station& silent = rig.add();
  silent.is_stopped = true;
  client.dial(silent.id, address_of(*silent.link));
  host.stop();
  rig.until([&] { return client.loss.has_value(); });
  EXPECT_THAT(client.loss->message, HasSubstr(host.path() + " has ended"));
  EXPECT_TRUE(near.end);
  client.dial(silent.id, address_of(*silent.link));
  ASSERT_EQ(client.failed_dials.size(), 2);
  for (const Error& failure : client.failed_dials) EXPECT_EQ(failure.code, Errc::unreachable);
}

// A host's link that answers no dial. Its turns also play the client, which dials once more in each.
struct Mute final : Link {
  [[nodiscard]] std::string_view name() const noexcept override { return "mute"; }
  [[nodiscard]] Capabilities capabilities() const noexcept override { return {}; }
  [[nodiscard]] Blob address() const override { return Blob(1); }
  [[nodiscard]] bool may_reach(Bytes /*address*/) const override { return true; }
  Result<> dial(EngineId /*remote*/, Bytes /*address*/) override {
    ++dials;
    return {};
  }
  bool poll() override {
    const Blob peer = WireWriter().put_text(name()).put_sized(address()).take();
    if (dials > 100'000) socket.reset();
    client->put({Kind::dial}, WireWriter().put(EngineId{dials + 2}).put_sized({}).put_sized(peer).bytes());
    return true;
  }

  std::uint64_t dials = 0;
  Fd socket;
  std::optional<Tube> client;
};

TEST(ProxiedDials, OneTooManyAtOnceCutsTheClientOff) {
  std::array<int, 2> ends{};
  ASSERT_EQ(::socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends.data()), 0);
  const Fd socket(ends[0]);
  Tally tally{};
  const auto agent = Agent::open({EngineId{1}}, socket.get(), -1).value();
  const Mapping mapping = Mapping::of(agent->memory()).value();
  auto made = std::make_unique<Mute>();
  Mute& mute = *made;
  mute.socket = Fd(ends[1]);
  mute.client.emplace(mapping.at<Layout>(0)->to_proxy, mapping.at<Layout>(0)->to_client, ends[1]);
  const auto make = [&](const Context& /*context*/) -> Result<std::unique_ptr<Link>> {
    return std::move(made);
  };
  ASSERT_TRUE(agent->add_link(make, tally));
  EXPECT_FALSE(agent->run([] {}));
  EXPECT_EQ(mute.dials, 65'536);
}

// The test plays the agent and its link, since no real peer stops at a chosen byte.
TEST(ProxiedBodies, TakeTheRingWhenPeersHaveEverySegmentHalfFilled) {
  struct Idle final : Connection {
    using Connection::Connection;
    std::byte* reserve(std::size_t /*size*/) noexcept override { return nullptr; }
    void commit(Delivery /*delivery*/) noexcept override {}
    void close() noexcept override {}
    void drop() noexcept override {}
  } connection({.max_body = segment_size});
  std::array<int, 2> ends{};
  ASSERT_EQ(::socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends.data()), 0);
  const Fd socket(ends[0]);
  const Fd memory = create_shared_memory("test", sizeof(Layout)).value();
  const Mapping mapping = Mapping::of(memory).value();
  Commons commons{.tube = {mapping.at<Layout>(0)->to_client, mapping.at<Layout>(0)->to_proxy, socket.get()}};
  Rig rig("tcp4");
  Station& client = rig.add_made_by([&](const Context& context) {
    return make_proxy_link(context, {Fd(ends[1]), Mapping::of(memory).value()});
  });
  WireWriter terms;
  encode(connection.capabilities(), terms.put(EngineId{1}).put<std::uint8_t>(0));
  commons.tube.put({.kind = Kind::offer, .connection = 1}, terms.bytes());
  while (commons.tube.take_segment() != no_segment) {
  }

  Tally tally{};
  Relay relay(commons, 1, connection, tally);
  Receiver& receiver = relay;
  constexpr std::size_t bodies = 10;  // More than the ring holds.
  for (std::size_t seed = 0; seed < bodies; ++seed) {
    std::ranges::copy(payload(seed, segment_size), receiver.on_body(payload(seed, 24), segment_size));
    receiver.on_body_landed();
  }
  EXPECT_TRUE(commons.tube.has_overflow());
  rig.until([&] {
    return !commons.tube.drain() && !client.sides.empty() && client.sides[0].heard.size() == 2 * bodies;
  });
  for (std::size_t seed = 0; seed < bodies; ++seed) {
    EXPECT_TRUE(sim::is_payload(client.sides[0].heard[2 * seed], seed, 24));
    EXPECT_TRUE(sim::is_payload(client.sides[0].heard[2 * seed + 1], seed, segment_size));
  }
}

}  // namespace
}  // namespace weft::link::proxy
