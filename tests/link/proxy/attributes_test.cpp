// Each client of a proxy has attributes of its own. The fake card tells what its queue pairs were given.

#include <set>

#include "link/proxy/host.hpp"
#include "link/proxy/proxy_link.hpp"
#include "link/tcp/tcp_link.hpp"
#include "link/verbs/fake/fabric.hpp"
#include "link/verbs/fixture.hpp"

namespace weft::link::proxy {
namespace {

using fabric::proxy::Abilities;
using fabric::proxy::DaemonOptions;
using fabric::proxy::Wishes;
using testing::ElementsAre;
using testing::HasSubstr;
using Numbers = std::vector<std::uint32_t>;

constexpr Abilities old{.follows_port_mtu = false};
constexpr Abilities recent{};
constexpr std::nullopt_t unset = std::nullopt;

Wishes asking(Abilities age, std::optional<std::uint32_t> mtu) {
  return {.verbs = {.settings = {.mtu = mtu}}, .abilities = age};
}

class ProxiedAttributes : public verbs::OnFake {
 protected:
  void start(const std::string& card, Abilities age = recent, const RdmaSettings& own = {}) {
    DaemonOptions options = options_with({"verbs", "tcp"}, card);
    options.abilities = age;
    options.settings.rdma = own;
    host.emplace(options);
  }
  Station& add_client(const Wishes& wishes) { return rig.add_made_by(host->link_for(wishes).make); }
  Station& add_direct(const RdmaSettings& settings = {}) {
    return rig.add_made_by([&](const Context& context) {
      return make_verbs_link(context, {.settings = settings, .calls = &fake::calls()},
                             [](const Context& side) { return make_tcp_link(side); });
    });
  }

  /// Returns the attributes of the client's queue pair and of the other's, once a body has gone each way.
  std::pair<ibv_qp_attr, ibv_qp_attr> connect(Station& client, Station& direct) {
    std::set<std::size_t> before;
    for (const auto& [number, attributes] : pairs()) before.insert(number);
    exchange_bodies(client, direct);
    std::map<std::size_t, ibv_qp_attr> fresh = pairs();
    std::erase_if(fresh, [&](const auto& pair) { return before.contains(pair.first); });
    EXPECT_EQ(fresh.size(), 2);
    // The side that was dialled makes its pair first.
    return {fresh.rbegin()->second, fresh.begin()->second};
  }

  void exchange_bodies(Station& client, Station& direct) {
    const std::size_t known = direct.sides.size();
    client.dial(direct.id, address_of(*direct.link));
    rig.until([&] { return !client.sides.empty() && direct.sides.size() > known; });
    const Blob body = sim::payload(1, 100'000);
    for (const auto& way : {std::pair(&client.sides.back(), &direct.sides.back()),
                            std::pair(&direct.sides.back(), &client.sides.back())}) {
      rig.until([&] { return way.first->connection->send_body(sim::payload(0, 24), body); });
      rig.until([&] { return way.second->heard.size() == 2 && !way.first->connection->holds_body(); });
      EXPECT_EQ(way.second->heard[1], body);
    }
  }

  static std::map<std::size_t, ibv_qp_attr> pairs() {
    const fake::Lock lock;
    std::map<std::size_t, ibv_qp_attr> used;
    for (std::size_t number = 1; number < fake::tables().pairs.size(); ++number) {
      if (fake::tables().pairs[number].is_used) used[number] = fake::tables().pairs[number].attributes;
    }
    return used;
  }

  /// Connects these clients, all at once, to a peer that would take the port's MTU. Returns what their queue
  /// pairs have, which a query afterwards must show too.
  Numbers mtus_of(const std::vector<Wishes>& clients) {
    Station& direct = add_direct();
    Numbers on_pairs;
    for (const Wishes& wishes : clients) {
      const auto [ours, theirs] = connect(add_client(wishes), direct);
      EXPECT_EQ(ours.path_mtu, theirs.path_mtu);
      on_pairs.push_back(128U << ours.path_mtu);
    }
    Numbers shown;
    for (const auto& client : host->clients()) shown.push_back(client.verbs.value().settings.mtu.value());
    EXPECT_EQ(shown, on_pairs);
    return on_pairs;
  }

  const std::vector<Wishes> every_client{asking(recent, unset), asking(old, unset),   asking(recent, 512),
                                         asking(old, 512),      asking(recent, 4096), asking(old, 4096)};
  std::optional<Host> host;
  Rig rig{"tcp4"};
};

TEST(ProxyAbilities, AnOldRecordEndsBeforeTheFieldAndALaterOneMayGoOn) {
  WireWriter out;
  encode(old, out);
  EXPECT_EQ(out.take(), WireWriter().put_sized({}).take());
  const Blob records = WireWriter().put_sized({}).put_sized(bytes_of<std::uint32_t>(0x07070701)).take();
  WireReader in(records);
  EXPECT_FALSE(fabric::proxy::decode_abilities(in).follows_port_mtu);
  EXPECT_TRUE(fabric::proxy::decode_abilities(in).follows_port_mtu);
  EXPECT_TRUE(in.ok() && in.at_end());
}

TEST_F(ProxiedAttributes, ANewProxyGivesThePortsMtuOnlyToANewClientAndAnOverrideWins) {
  start("mlx5_roce", recent);
  EXPECT_THAT(mtus_of(every_client), ElementsAre(4096, 2048, 512, 512, 4096, 4096));
}

TEST_F(ProxiedAttributes, AnOldProxyGives2048AndAnOverrideWins) {
  start("mlx5_roce", old);
  EXPECT_THAT(mtus_of(every_client), ElementsAre(2048, 2048, 512, 512, 4096, 4096));
  EXPECT_THAT(grant_of(*add_client({}).link).details, HasSubstr("an older proxy"));
}

TEST_F(ProxiedAttributes, ThePortCapsEveryMtuOfANewProxy) {
  start("e810_roce", recent);
  EXPECT_THAT(mtus_of(every_client), ElementsAre(1024, 1024, 512, 512, 1024, 1024));
}

TEST_F(ProxiedAttributes, ThePortCapsEveryMtuOfAnOldProxy) {
  start("e810_roce", old);
  EXPECT_THAT(mtus_of(every_client), ElementsAre(1024, 1024, 512, 512, 1024, 1024));
}

TEST_F(ProxiedAttributes, TheProxysOwnMtuIsForClientsThatNameNone) {
  start("mlx5_roce", recent, {.mtu = 1024});
  EXPECT_THAT(mtus_of(every_client), ElementsAre(1024, 1024, 512, 512, 4096, 4096));
}

TEST_F(ProxiedAttributes, AConnectionTakesTheSmallerMtuAndLeavesTheClientsAsItIs) {
  start("mlx5_roce");
  EXPECT_EQ(connect(add_client({}), add_direct({.mtu = 256})).first.path_mtu, IBV_MTU_256);
  EXPECT_EQ(host->clients().at(0).verbs.value().settings.mtu, 4096);
}

TEST_F(ProxiedAttributes, ThreeClientsAtOnceKeepTheirOwnAndChangeNobodyElses) {
  start("mlx5_ib");
  const auto wishes = [](const RdmaSettings& site, const Numbers& sizes) {
    return Wishes{.verbs = {site, sizes[0], sizes[1], sizes[2], sizes[3]}};
  };
  const std::vector clients{
      wishes({.mtu = 512, .service_level = 3, .traffic_class = 106, .ack_timeout = 12, .retry_count = 2},
             {64, 16, 8, 2}),
      wishes({.service_level = 7, .partition_key = 0x8005, .ack_timeout = 20}, {4096, 9999, 32, 99}),
      wishes({.mtu = 2048, .traffic_class = 32, .retry_count = 0}, {0, 4, 4, 1})};
  std::vector<Numbers> on_pairs;
  for (const Wishes& each : clients) {
    const auto [ours, theirs] =
        connect(add_client(each), add_direct({.partition_key = each.verbs.settings.partition_key}));
    on_pairs.push_back({128U << ours.path_mtu, ours.ah_attr.sl, ours.ah_attr.grh.traffic_class,
                        ours.pkey_index, ours.timeout, ours.retry_cnt, ours.max_rd_atomic});
    EXPECT_EQ((Numbers{theirs.ah_attr.sl, theirs.ah_attr.grh.traffic_class, theirs.timeout}),
              (Numbers{0, 0, 16}));
  }
  EXPECT_THAT(on_pairs, ElementsAre(Numbers{512, 3, 106, 0, 12, 2, 2}, Numbers{4096, 7, 0, 2, 20, 6, 16},
                                    Numbers{2048, 0, 32, 0, 16, 0, 1}));

  add_client({});
  std::vector<Numbers> shown;
  for (const auto& client : host->clients()) {
    const verbs::Options& own = client.verbs.value();
    const RdmaSettings& site = own.settings;
    shown.push_back({site.mtu.value(), site.service_level, site.traffic_class, site.partition_key.value_or(0),
                     site.ack_timeout, site.retry_count, own.most_inline, own.most_send_depth,
                     own.most_receive_depth, own.most_read_depth});
  }
  // The second has asked for more than the card has.
  EXPECT_THAT(shown, ElementsAre(Numbers{512, 3, 106, 0, 12, 2, 64, 16, 8, 2},
                                 Numbers{4096, 7, 0, 0x8005, 20, 6, 800, 1024, 32, 16},
                                 Numbers{2048, 0, 32, 0, 16, 0, 0, 4, 4, 1},
                                 Numbers{4096, 0, 0, 0, 16, 6, 256, 128, 64, 16}));
}

TEST_F(ProxiedAttributes, OnTcpThereIsNoMtuAndTrafficIsCountedByLink) {
  start("mlx5_roce");
  exchange_bodies(add_client({.links = {"proxy", "tcp"}, .verbs = {.settings = {.mtu = 256}}}), rig.add());
  exchange_bodies(add_client({}), rig.add());
  exchange_bodies(add_client({}), add_direct());
  const auto clients = host->clients();
  EXPECT_FALSE(clients.at(0).verbs);
  std::vector<std::string> seen;
  for (const auto& client : clients) {
    for (const auto& traffic : client.traffic) {
      seen.push_back(traffic.link + " " + std::to_string(traffic.connections) + " " +
                     std::to_string(traffic.received));
    }
  }
  EXPECT_THAT(seen, ElementsAre("tcp 1 100024", "verbs 0 0", "tcp 1 100024", "verbs 1 100024", "tcp 0 0"));
}

TEST_F(ProxiedAttributes, AConnectionFallsBackToTcpIfNoFullPacketGetsThrough) {
  cards.switch_mtu = 1024;
  start("mlx5_roce");
  rig.connect(add_client({}), add_client({}));
  const auto traffic = host->clients().at(0).traffic;
  EXPECT_EQ((Numbers{traffic.at(0).connections != 0, traffic.at(1).connections != 0}), (Numbers{0, 1}));
}

TEST_F(ProxiedAttributes, ASegmentIsRegisteredOnlyOnce) {
  start("mlx5_roce");
  const auto [near, far] = rig.connect(add_client({}), add_client({}));
  const auto calls = [&] {
    const fake::Lock lock;
    return cards.calls;
  };
  const std::uint64_t before = calls();
  const Blob body = sim::payload(1, 20'000);
  for (int sent = 0; sent < 200; ++sent)
    rig.until([&, from = near] { return from->connection->send_body(sim::payload(0, 24), body); });
  rig.until([to = far] { return to->heard.size() == 400; });
  EXPECT_LT(calls() - before, 100);
}

TEST_F(ProxiedAttributes, WhatCannotBeGrantedIsRefusedWithItsCause) {
  start("mlx5_roce", recent, {.devices = {{"mlx5_roce"}}});
  Station& station = rig.add();
  const auto refusal = [&](const Wishes& wishes) {
    const auto link = host->link_for(wishes).make({station, station.poller, station.id});
    return link ? "granted" : link.error().message;
  };
  EXPECT_THAT(refusal(asking(recent, 3000)), HasSubstr("out of range"));
  EXPECT_THAT(refusal({.verbs = {.settings = {.retry_count = 7}}}), HasSubstr("out of range"));
  EXPECT_THAT(refusal({.verbs = {.settings = {.devices = {{"other"}}}}}),
              HasSubstr("WEFT_DEVICES allows none"));
  EXPECT_THAT(refusal({.links = {"verbs"}, .verbs = {.settings = {.partition_key = 0x8009}}}),
              HasSubstr("the proxy has no link (verbs: "));
  EXPECT_EQ(refusal({}), "granted");
}

}  // namespace
}  // namespace weft::link::proxy
