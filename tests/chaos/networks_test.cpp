// Jobs on networks as they are, and with callers who are not theirs.

#include <fmt/core.h>
#include <gtest/gtest.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include <csignal>

#include "base/net/socket.hpp"
#include "chaos/busy_job.hpp"
#include "link/handshake.hpp"

namespace weft::test {
namespace {

class Networks : public testing::Test {
 protected:
  void SetUp() override {
    if (const std::string obstacle = Hosts::obstacle(); !obstacle.empty()) GTEST_SKIP() << obstacle;
    hosts = std::make_unique<Hosts>(3);
  }
  /// NUMBER in the script is the host's, from 1.
  void on_every_host(const std::string& script) const {
    for (int host = 0; host < 3; ++host) hosts->shell(host, fmt::format("NUMBER={}; {}", host + 1, script));
  }
  static testing::AssertionResult finishes(BusyJob& job) {
    const Outcome outcome = job.finish();
    return testing::AssertionResult(has_finished(outcome, 6) && outcome.err.empty()) << outcome;
  }

  std::unique_ptr<Hosts> hosts;
};

// With one range of ports, docker0's address even leads to a rank of the same job.
TEST_F(Networks, WithDockerAndAVpnThatSwallowsPacketsNeedNoSetting) {
  on_every_host(R"(ip link add docker0 up type bridge; ip address add 172.17.0.1/16 dev docker0
ip link add vpn up type veth peer name void; ip link set void up
for other in 1 2 3; do ip neighbour add 10.8.0.$other lladdr 2:0:0:0:0:1 dev vpn; done
ip address add 10.8.0.$NUMBER/24 dev lo label lo:vpn noprefixroute; ip route delete table local 10.8.0.0/24 || :
ip route add 10.8.0.0/24 dev vpn)");
  BusyJob job(*hosts, {.traffic = "collective", .environment = {"WEFT_PORTS=5000-5002"}});
  EXPECT_TRUE(finishes(job));
}

TEST_F(Networks, WithOnlyIpv6AndNoNamesCarryAJob) {
  on_every_host("ip address flush dev eth0; ip address add fd00::$NUMBER/64 dev eth0 nodad");
  hosts->shell(Hosts::head,
               "ip address flush dev br0; ip address add fd00::99/64 dev br0 nodad; : >/etc/hosts");
  BusyJob job(*hosts, {});
  EXPECT_TRUE(finishes(job));
}

TEST_F(Networks, ThatLetOnlyWeftPortsThroughCarryAJob) {
  for (int host = Hosts::head; host < 3; ++host) {
    hosts->shell(host,
                 "nft 'add table inet wall; add chain inet wall in { type filter hook input priority 0; }; "
                 "add rule inet wall in tcp flags == syn tcp dport != 5000-5002 drop'");
  }
  BusyJob job(*hosts, {.environment = {"WEFT_PORTS=5000-5002"}});
  EXPECT_TRUE(finishes(job));
}

TEST_F(Networks, ARankThatIsStoppedThroughAResetAndManyTimeOutsIsNotDead) {
  BusyJob job(*hosts, {.environment = {"WEFT_HOST_TIMEOUT=2"}});
  while (hosts->reset_connections(1) < 2) ::usleep(10'000);
  ::kill(job.process_of(2), SIGSTOP);
  hosts->reset_connections(1);
  ::sleep(6);
  ::kill(job.process_of(2), SIGCONT);
  EXPECT_TRUE(finishes(job));
}

// The launcher still reaches all, so only the ranks can tell.
TEST_F(Networks, TwoHostsThatLoseOnlyEachOtherDoNotHangTheJob) {
  BusyJob job(*hosts, {.ranks_each = 1, .survives = true, .environment = {"WEFT_HOST_TIMEOUT=2"}});
  hosts->shell(1,
               "nft 'add table inet wall; add chain inet wall in { type filter hook input priority 0; }; "
               "add rule inet wall in ip saddr " +
                   Hosts::address(0) + " drop'");
  const Outcome outcome = job.finish();
  EXPECT_TRUE(has_finished(outcome, 2)) << outcome;
}

/// Calls a port of the test's own job.
class Caller {
 public:
  explicit Caller(const net::Endpoint& port) : socket_(net::start_connecting(port).value()) {
    await(POLLOUT);
  }

  [[nodiscard]] bool is_connected() const { return net::far_end_of(socket_.get()).has_value(); }
  void write(Bytes bytes) const { ::send(socket_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL); }
  void say(Bytes message) const {
    write(WireWriter().put(static_cast<std::uint16_t>(message.size())).put_raw(message).bytes());
  }
  /// Whatever the other end says first is passed over.
  [[nodiscard]] bool is_dropped() const {
    std::array<std::byte, 2048> bytes{};
    while (await(POLLIN)) {
      if (::recv(socket_.get(), bytes.data(), bytes.size(), 0) <= 0) return true;
    }
    return false;
  }

 private:
  bool await(short event) const {
    pollfd request{.fd = socket_.get(), .events = event};
    return ::poll(&request, 1, 40'000) > 0;
  }

  Fd socket_;
};

struct NoOwner final : link::Owner {
  link::Receiver* on_connection(link::EngineId /*remote*/, link::Connection& /*connection*/,
                                bool /*we_dialled*/) override {
    return nullptr;
  }
  void on_dial_failed(link::EngineId /*remote*/, Error /*cause*/) override {}
};

// A whole handshake between two who hold a key that is not the job's: the dialler's hello and proof.
std::array<Blob, 2> recorded_handshake() {
  NoOwner owner;
  Poller poller = Poller::open().value();
  link::Handshake dialler({owner, poller, link::EngineId{1}, {}, 0}, {}, link::EngineId{2});
  link::Handshake listener({owner, poller, link::EngineId{2}, {}, 0}, {}, std::nullopt);
  return {dialler.opening(), dialler.answer(listener.answer(dialler.opening()).value()).value()};
}

TEST_F(Networks, JunkWrongKeysAndAThousandSilentCallersAtEachPortAreDroppedAndTheJobFinishes) {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  BusyJob job(*hosts, {.environment = {"WEFT_PORTS=5000-5002", "WEFT_HOST_TIMEOUT=3"}});
  limit.rlim_cur = limit.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &limit);
  std::vector<Caller> callers;
  int ports = 0;
  for (const int host : {Hosts::head, 0}) {
    for (std::uint16_t port = 5000; port <= 5002; ++port) {
      const net::Endpoint endpoint = net::resolve(Hosts::address(host), port).value().front();
      if (!Caller(endpoint).is_connected()) continue;
      ++ports;
      callers.emplace_back(endpoint).write(Blob(3000, std::byte{0x47}));
      callers.emplace_back(endpoint).say(Blob(60, std::byte{1}));
      callers.emplace_back(endpoint);
      for (const Blob& message : recorded_handshake()) callers.back().say(message);
      for (int silent = 0; silent < 1000; ++silent) callers.emplace_back(endpoint);
    }
  }
  EXPECT_GE(ports, 3) << "the launcher's and two ranks'";
  EXPECT_GT(hosts->reset_connections(1), 1) << "so that true peers must get in among them";
  for (std::size_t caller = 0; caller < callers.size(); ++caller)
    ASSERT_TRUE(callers[caller].is_dropped()) << caller;
  EXPECT_TRUE(finishes(job));
}

}  // namespace
}  // namespace weft::test
