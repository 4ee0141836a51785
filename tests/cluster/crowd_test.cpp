#include "cluster/daemon.hpp"

namespace weft::test {
namespace {

using namespace management;

// They share a few connections, since a thousand whole members would leave the daemon little of a small
// machine.
TEST(AThousandNodes, KeepTheirHeartbeatsOnTime) {
  constexpr NodeId count = 1000;
  const User user("tcp");
  const Daemon daemon(Daemon::command(user));
  std::vector<rpc::Client> clients;
  while (clients.size() < 20) clients.push_back(rpc::Client::open({.spins = false}).value());
  const Incarnation sender = incarnate();

  // For longer than the timeout, so that a node that is left out fails. All beat at once, which is the worst
  // case.
  const Rhythm rhythm;
  Duration slowest{};
  for (int round = 0; round <= rhythm.timeout / rhythm.interval; ++round) {
    const Instant start = now();
    std::vector<rpc::Pending<Answer<Echo>>> beats;
    for (NodeId id = 100; id < 100 + count; ++id) {
      beats.push_back(clients[id % clients.size()].start(daemon.address, heartbeat, {id, "STORAGE", sender},
                                                         {.timeout = 60s}));
    }
    for (const auto& beat : beats) ASSERT_TRUE(beat.wait().value().ruling.is_done());
    if (round != 0) slowest = std::max<Duration>(slowest, now() - start);
    std::this_thread::sleep_until(start + rhythm.interval);
  }
  EXPECT_EQ(daemon.metric(R"(weft_mgmtd_nodes{type="STORAGE",status="HEARTBEAT_CONNECTED"})"), count);
  EXPECT_EQ(daemon.metric("weft_mgmtd_node_failures_total"), 0);
  EXPECT_LT(daemon.metric("weft_mgmtd_late_heartbeats_total"),
            daemon.metric("weft_mgmtd_heartbeats_total") / 10);
  std::cout << daemon.metric("weft_mgmtd_late_heartbeats_total") << " of "
            << daemon.metric("weft_mgmtd_heartbeats_total")
            << " heartbeats were late, and the slowest round took " << slowest / 1ms << " ms\n";
}

}  // namespace
}  // namespace weft::test
