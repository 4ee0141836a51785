// Which port and which link are taken, and with what limits.

#include <sched.h>

#include <filesystem>
#include <fstream>

#include "base/shared_lock.hpp"
#include "fabric/engine.hpp"
#include "link/native_key.hpp"
#include "link/tcp/tcp_link.hpp"
#include "link/verbs/fixture.hpp"
#include "link/verbs/limits.hpp"
#include "support/command.hpp"

namespace weft::link::verbs {
namespace {

using sim::payload;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

class Fitting : public OnFake {
 protected:
  /// The link's description, or why there is none.
  std::string details_with(std::vector<std::string> plugged, const RdmaSettings& settings = {}) {
    cards.cards = std::move(plugged);
    Station station;
    const auto link =
        make_verbs_link({station, station.poller}, {.settings = settings, .calls = &fake::calls()},
                        [](const Context& side) { return make_tcp_link(side); });
    return link ? details_of(**link) : link.error().message;
  }
};

TEST_F(Fitting, TheFastestPortIsTakenUnlessTheUserNarrowsTheChoice) {
  const std::vector<std::string> host{"tiny_ib", "e810_iwarp", "e810_roce"};
  EXPECT_THAT(details_with(host), StartsWith("e810_roce:1, RoCE, MTU 1024, GID index 4, 8 reads"));
  EXPECT_THAT(details_with(host, {.devices = {{"absent"}, {"tiny_ib", 1}}}),
              StartsWith("tiny_ib:1, InfiniBand"));
  EXPECT_THAT(details_with(host, {.devices = {{"tiny_ib", 2}}}),
              AllOf(HasSubstr("WEFT_DEVICES"), HasSubstr("tiny_ib, e810_iwarp, e810_roce")));
  cards.ports_are_down = true;
  EXPECT_THAT(details_with(host), HasSubstr("e810_roce:1: it is not active"));
}

TEST_F(Fitting, OfEqualAdaptersTheNearestIsTaken) {
  const std::vector<std::string> host{"e810_roce", "mlx5_roce"};
  cards.sysfs = testing::TempDir() + "weft-cards-" + std::to_string(make_random<std::uint64_t>());
  for (const std::string& nearest : host) {
    for (const std::string& card : host) {
      std::filesystem::create_directories(cards.sysfs + "/" + card + "/device");
      std::ofstream(cards.sysfs + "/" + card + "/device/local_cpulist")
          << "5000-5003," << (card == nearest ? ::sched_getcpu() : 6000) << '\n';
    }
    EXPECT_THAT(details_with(host), StartsWith(nearest));
  }
  std::filesystem::remove_all(cards.sysfs);
}

TEST_F(Fitting, ThreadsOnDifferentCpusSpreadOverEqualAdapters) {
  const std::vector<std::string> host{"e810_roce", "mlx5_roce"};
  cpu_set_t allowed;
  ASSERT_EQ(::sched_getaffinity(0, sizeof allowed, &allowed), 0);
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (!CPU_ISSET(cpu, &allowed)) continue;
    cpu_set_t one{};
    CPU_SET(cpu, &one);
    EXPECT_EQ(::sched_setaffinity(0, sizeof one, &one), 0);
    EXPECT_THAT(details_with(host), StartsWith(host[cpu % 2]));
  }
  ::sched_setaffinity(0, sizeof allowed, &allowed);
}

TEST_F(Fitting, AnOverrideLowersALimitButNeverRaisesIt) {
  EXPECT_THAT(details_with({"mlx5_ib"}, {.mtu = 512}), HasSubstr("MTU 512,"));
  EXPECT_THAT(details_with({"e810_roce"}, {.mtu = 2048}), HasSubstr("MTU 1024,"));
}

TEST_F(Fitting, APolicyThatThePortCannotMeetIsNamed) {
  EXPECT_THAT(details_with({"e810_roce"}, {.gid_index = 3}), HasSubstr("no GID at WEFT_GID_INDEX=3"));
  EXPECT_THAT(details_with({"mlx5_ib"}, {.partition_key = 0x8006}), HasSubstr("WEFT_PARTITION_KEY=0x8006"));
}

TEST_F(Fitting, EachConnectionKeepsItsOwnTermsAndTheSitesPolicyAlsoWhenItResumes) {
  Rig rig("verbs_mlx5_to_e810");
  cards.routed_gid = 2;
  rig.verbs_options.settings = {.service_level = 3,
                                .traffic_class = 106,
                                .partition_key = 5,
                                .gid_index = 2,
                                .ack_timeout = 20,
                                .retry_count = 4};
  Station& hub = rig.add();
  Station& narrow = rig.add();
  Station& wide = rig.add();
  const std::pair to_narrow = rig.connect(hub, narrow);
  const ibv_qp_attr& path = cards.last_connected;
  EXPECT_EQ(std::pair(path.path_mtu, +path.max_rd_atomic), std::pair(IBV_MTU_1024, 8));
  rig.connect(hub, wide);
  EXPECT_EQ(std::pair(path.path_mtu, +path.max_rd_atomic), std::pair(IBV_MTU_4096, 16));

  cards.breaking_request = cards.requests + 1;
  rig.send(*to_narrow.first, payload(0, 8000));
  rig.until([&] { return heard_the_filling(*to_narrow.second, 1, 8000); });
  EXPECT_EQ(std::pair(path.path_mtu, +path.max_rd_atomic), std::pair(IBV_MTU_1024, 8));
  EXPECT_EQ((std::vector<int>{path.ah_attr.sl, path.ah_attr.grh.traffic_class, path.pkey_index,
                              path.ah_attr.grh.sgid_index, path.timeout, path.retry_cnt}),
            (std::vector{3, 106, 2, 2, 20, 4}));
  EXPECT_THAT(details_of(*hub.link), HasSubstr("MTU 4096"));
}

TEST_F(Fitting, IwarpTakesTheTrafficClassToo) {
  Rig rig("verbs_iwarp_to_iwarp");
  rig.verbs_options.settings.traffic_class = 40;
  Station& here = rig.add();
  rig.connect(here, rig.add());
  EXPECT_EQ(cards.last_type_of_service, 40);
}

TEST_F(Fitting, IwarpPassesOverPortsThatTcpIsUsing) {
  Rig rig("verbs_iwarp_to_iwarp");
  cards.ports_in_use = 10;
  Station& here = rig.add();
  Station& there = rig.add();
  cards.ports_in_use = 10;
  rig.connect(here, there);
  EXPECT_EQ(cards.ports_in_use, 0);

  cards.ports_in_use = 1000;
  EXPECT_THAT(details_with({"iwarp_iwarp"}), HasSubstr("Address already in use"));
}

TEST(Limits, ThatAnOlderPeerLacksTakeSafeValuesAndNonsenseIsRefused) {
  const auto decode = [](const auto& record) {
    const Blob sized = WireWriter().put_sized(bytes_of(record)).take();
    WireReader in(sized);
    return decode_limits(in);
  };
  const Limits older = decode(std::array{2048U, 8000U}).value();
  EXPECT_EQ((std::vector{older.mtu, older.largest_message, older.read_depth}),
            (std::vector{2048U, 8000U, 0U}));
  EXPECT_EQ(decode(std::array{512U, 8000U, 9000U, 4U, 77U}).value().read_depth, 4);
  EXPECT_FALSE(decode(std::array{1000U}));
  EXPECT_FALSE(decode(std::array{1024U, 8U}));
}

class Choice : public OnFake {
 protected:
  /// The link that two engines take, and the dialler's reason.
  std::pair<std::string, std::string> between(const std::array<std::string, 2>& plugged,
                                              const RdmaSettings& settings = {}) {
    const auto tcp = [](const Context& context) { return make_tcp_link(context); };
    const auto verbs = [&](const Context& context) {
      return make_verbs_link(context, {.settings = settings, .calls = &fake::calls()}, tcp);
    };
    engines.clear();
    for (const std::string& card : plugged) {
      cards.cards = {card};
      if (card.empty()) cards.cards.clear();
      engines.push_back(
          fabric::Engine::create({.links = {{"verbs", verbs}, {"tcp", tcp}}, .log = log}).value());
    }
    EXPECT_TRUE(engines[1]->start_helper());
    fabric::Engine& engine = *engines[0];
    fabric::Entry entry = engine.enter();
    peer = engine.add_peer(engines[1]->address());
    engine.wake(peer);
    engine.wait(entry,
                [&] { return !engine.link_to(peer).empty() || engine.failure_of(peer).code != Errc::ok; });
    return {std::string(engine.link_to(peer)), engine.why_link_to(peer)};
  }

  Log log;
  std::vector<std::unique_ptr<fabric::Engine>> engines;
  fabric::PeerId peer{};
};

TEST_F(Choice, IsVerbsOnlyIfAFullPacketGetsThrough) {
  EXPECT_THAT(between({"mlx5_roce", "mlx5_roce"}), testing::Pair("verbs", ""));
  cards.switch_mtu = 1024;
  EXPECT_THAT(
      between({"mlx5_roce", "mlx5_roce"}),
      testing::Pair("tcp", "verbs: no probe gets through: mlx5_roce:1: the peer's port does not answer"));
  EXPECT_THAT(between({"mlx5_roce", "mlx5_roce"}, {.mtu = 1024}), testing::Pair("verbs", ""));
}

TEST_F(Choice, IsTcpWithTheReasonIfTheCardsCannotMeet) {
  EXPECT_THAT(between({"mlx5_ib", "e810_roce"}),
              testing::Pair("tcp", HasSubstr("mlx5_ib:1 is InfiniBand, and the peer's port is RoCE")));
  EXPECT_THAT(between({"mlx5_ib", ""}), testing::Pair("tcp", "verbs: the peer does not have it"));
  EXPECT_THAT(between({"", "mlx5_ib"}),
              testing::Pair("tcp", StartsWith("verbs: libibverbs finds no device")));
}

TEST_F(Choice, ThatNeededNoDialIsLoggedWithItsReasonToo) {
  log.level = LogLevel::info;
  testing::internal::CaptureStderr();
  between({"mlx5_ib", ""});
  EXPECT_THAT(testing::internal::GetCapturedStderr(),
              testing::ContainsRegex("verbs is not used for peer [0-9]+: the peer does not have it"));
}

using GuardedRegion = Choice;

TEST_F(GuardedRegion, TakesNativePutsAndGetsButNoNativeAtomics) {
  ASSERT_EQ(between({"mlx5_ib", "mlx5_ib"}).first, "verbs");
  fabric::Engine& engine = *engines[0];
  fabric::Engine& owner = *engines[1];
  std::uint64_t word = 0;
  SharedLock guard;
  const fabric::Entry held = owner.enter();  // So its helper can serve nothing.
  const std::size_t locked = cards.locked;
  const fabric::RemoteRegion region =
      owner.expose(std::as_writable_bytes(std::span(&word, 1)), {.guard = &guard}).value();
  ASSERT_NE(region.native_key, 0);
  EXPECT_FALSE(takes_native_atomics(region.native_key));

  fabric::Entry entry = engine.enter();
  std::array<std::uint64_t, 2> own{7, 0};
  for (const auto kind : {fabric::Access::Kind::put, fabric::Access::Kind::get}) {
    fabric::Access access;
    access.kind = kind;
    access.is_confirmed = true;
    access.peer = peer;
    access.region = region;
    access.target = {0, sizeof word};
    access.source = fabric::Buffer::of(own.data(), sizeof word);
    access.result = fabric::Buffer::of(&own[1], sizeof word);
    engine.post(access);
    engine.wait(entry, [&] { return access.done.load(); });
  }
  EXPECT_EQ(std::pair(word, own[1]), std::pair(own[0], own[0]));
  EXPECT_TRUE(owner.withdraw(region.key));
  EXPECT_EQ(cards.locked, locked);
}

TEST_F(GuardedRegion, IsKeptFromACardThatWouldUpdateItWithoutTheGuard) {
  ASSERT_EQ(between({"tiny_ib", "tiny_ib"}).first, "verbs");
  Blob memory(8);
  SharedLock guard;
  const fabric::Entry entry = engines[0]->enter();
  EXPECT_EQ(engines[0]->expose(memory, {.guard = &guard}).value().native_key, 0);
}

test::Outcome info(std::vector<std::string> environment) {
  return test::run({.words = {test::staged("bin/weft"), "info"}, .environment = std::move(environment)});
}

TEST(Info, DescribesTheCardAsTheSettingsNarrowIt) {
  const test::Outcome outcome =
      info({"LD_PRELOAD=" VERBS_STAND_IN, "FAKE_VERBS_CARDS=e810_roce", "WEFT_MTU=512"});
  EXPECT_THAT(outcome.out, HasSubstr("verbs uses e810_roce:1, RoCE, MTU 512")) << outcome;
}

TEST(Info, OnAHostWithNoDeviceSaysSoAndLoadsNoLibraryForIt) {
  const bool has_device = system_calls().has_value();
  const test::Outcome outcome = info({"LD_DEBUG=files"});
  EXPECT_NE(testing::Value(outcome.out, HasSubstr("verbs: this host has no RDMA device")), has_device);
  EXPECT_EQ(testing::Value(outcome.err, HasSubstr("libibverbs")), has_device);
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("libc.so"), Not(HasSubstr("warning"))));
}

// The fake's strictness is what the other tests rest on.
using FakeCardDeathTest = OnFake;

TEST_F(FakeCardDeathTest, AnEmptyInlineRequestIsAFaultAndLimitsAreRefused) {
  const Calls& calls = fake::calls();
  cards.cards = {"e810_roce"};
  int count = 0;
  const auto devices = own(calls.get_device_list(&count), calls.free_device_list);
  const auto context = own(calls.open_device(*devices), calls.close_device);
  const auto domain = own(calls.alloc_pd(context.get()), calls.dealloc_pd);
  const auto channel = own(calls.create_comp_channel(context.get()), calls.destroy_comp_channel);
  const auto queue = own(calls.create_cq(context.get(), 8, nullptr, channel.get(), 0), calls.destroy_cq);
  const auto make_pair = [&](std::uint32_t entries, std::uint32_t inline_size) {
    ibv_qp_init_attr wanted{
        .send_cq = queue.get(), .cap = {4, 4, entries, 1, inline_size}, .qp_type = IBV_QPT_RC};
    return own(calls.create_qp(domain.get(), &wanted), calls.destroy_qp);
  };
  EXPECT_FALSE(make_pair(7, 0) || make_pair(1, 102));
  const auto pair = make_pair(6, 101);
  ibv_send_wr empty{.opcode = IBV_WR_RDMA_WRITE, .send_flags = IBV_SEND_INLINE};
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_DEATH(::ibv_post_send(pair.get(), &empty, nullptr), "no request is empty");
}

}  // namespace
}  // namespace weft::link::verbs
