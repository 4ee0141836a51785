// Debian's uDAPL test programs, unchanged, on namespace hosts.

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <filesystem>
#include <list>

#include "base/text.hpp"
#include "support/hosts.hpp"

namespace weft::test {
namespace {

namespace fs = std::filesystem;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

// Where dtest, dtestcm and dtestx tell their client the adapter's address.
constexpr int side_port = 15828;

// Most of these programs end with status 0 whatever happens, so their words count.
void expect_success(const Outcome& outcome, const std::string& saying) {
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(outcome.out, ContainsRegex(saying)) << outcome;
  EXPECT_THAT(outcome.out + outcome.err, Not(ContainsRegex("[Ee]rror|ERR|FAIL|[Ff]ail|Skipping")));
}

/// The parameter is the link that must carry the traffic.
class Programs : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (const std::string obstacle = Hosts::obstacle(); !obstacle.empty()) GTEST_SKIP() << obstacle;
    hosts.emplace(3);
    // The programs' fixed ports must not be given out first. Those of dapltest's limits start at 24350.
    hosts->shell(0, "echo 25000 35000 > /proc/sys/net/ipv4/ip_local_port_range");
  }

  // The hosts have a /run of their own, which goes with them.
  [[nodiscard]] Command on(int host, const std::string& line) const {
    Command command{.words = {"unshare", "--pid", "--fork", "--kill-child"},
                    .environment = {"DAT_OVERRIDE=" + registry, "WEFT_KEY_FILE=/run/key", "WEFT_LOG=info"},
                    .limit = std::chrono::seconds(100)};
    for (const std::string_view word : split(line, ' ')) command.words.emplace_back(word);
    command.environment.insert(command.environment.end(), variables.begin(), variables.end());
    return Hosts::on(host, std::move(command));
  }

  void await_listener(int port, int host = 0) const {
    hosts->shell(host, fmt::format("until ss -Hltn sport = :{} | grep -q .; do sleep 0.02; done", port));
  }

  [[nodiscard]] Outcome run_client(const std::string& line) const {
    const Outcome outcome = run(on(GetParam() == "tcp" ? 1 : 0, line));
    EXPECT_THAT(outcome.err, ContainsRegex("connected to peer . over " + GetParam())) << outcome;
    return outcome;
  }

  void expect_pair_passes(const std::string& line, const std::string& saying, int port = side_port) const {
    SCOPED_TRACE(line);
    Process server(on(0, line + " -P weft"));
    await_listener(port);
    expect_success(run_client(line + " -P weft -h " + Hosts::address(0)), saying);
    expect_success(server.finish(), saying);
  }

  void expect_dapltest_passes(const std::vector<std::string>& tests, const std::string& saying) const {
    const std::string place = " -D weft -s " + Hosts::address(0);
    Process server(on(0, "dapltest -T S -D weft"));
    await_listener(62000);
    for (const std::string& test : tests) {
      SCOPED_TRACE(test);
      expect_success(run_client("dapltest " + test.substr(0, 4) + place + test.substr(4)), saying);
    }
    expect_success(run_client("dapltest -T Q" + place), "");
    expect_success(server.finish(), "Exiting");
  }

  std::optional<Hosts> hosts;
  std::string registry = staged("share/weft/dat.conf");
  std::vector<std::string> variables;
};

const auto by_name = [](const auto& info) { return info.param; };
INSTANTIATE_TEST_SUITE_P(Over, Programs, testing::Values("shm", "tcp"), by_name);

const std::string dtest_passed = "DAPL Test Complete. PASSED";

TEST_P(Programs, Dtest) { expect_pair_passes("dtest -b 200000 -B 100", dtest_passed); }
TEST_P(Programs, DtestPolling) { expect_pair_passes("dtest -p -b 4096 -B 100", dtest_passed); }
TEST_P(Programs, DtestWithNotifications) { expect_pair_passes("dtest -c -b 4096 -B 100", dtest_passed); }
TEST_P(Programs, DtestWithImmediateData) { expect_pair_passes("dtest -w -b 65536", dtest_passed); }
TEST_P(Programs, DtestWatchingMemory) { expect_pair_passes("dtest -D -b 5000 -B 50", dtest_passed); }

TEST_P(Programs, Dtestcm) {
  expect_pair_passes("dtestcm", "DAPL Connection Test Complete");
  expect_pair_passes("dtestcm -w -m -c 200", "DAPL Connection Test Complete");
}

TEST_P(Programs, Dtestsrq) {
  expect_pair_passes("dtestsrq", "DAPL RC SRQ Test Complete", 45248);
  expect_pair_passes("dtestsrq -c 20 -B 10 -t 5", "DAPL RC SRQ Test Complete", 45248);
}

TEST_P(Programs, Dtestx) { expect_pair_passes("dtestx", "immed/atomic test PASSED"); }

// With -V it checks the data, which works only for segments of a multiple of 256 bytes.
TEST_P(Programs, DapltestTransactions) {
  const std::string mixture =
      " client RW 4096 1 server RW 2048 4 server RR 1024 1 client RR 2048 1 client SR 1024 3 -f server SR "
      "256 3 -f";
  expect_dapltest_passes({"-T T -i 100 client SR 4096 server SR 4096", "-T T -i 50 -P -t 2 -w 4" + mixture,
                          "-T T -i 20 -V -r -t 2 -w 2 client RW 70144 4 server RR 70144 2 client SR 70144 3 "
                          "server SR 256 3"},
                         "Total WQE|Test completed successfully");
}

TEST_P(Programs, DapltestPerformance) {
  expect_dapltest_passes({"-T P -i 200 -m b RW 4096 2", "-T P -i 200 -p 16 -m p RR 32768 1"}, "Bandwidth");
}

/// The programs run on a host whose only interface is loopback, where dtest's own side channel goes. The
/// server has host0's proxy, and the client has host1's.
class Proxied : public Programs {
 protected:
  void SetUp() override {
    Programs::SetUp();
    if (IsSkipped()) return;
    hosts->shell(sandbox, "ip link set eth0 down");
    for (const int host : {0, 1}) {
      proxies.emplace_back(
          Hosts::on(host, {.words = {staged("bin/weft"), "proxy", "--socket", socket_of(host)},
                           .limit = std::chrono::seconds(200)}));
      ASSERT_TRUE(proxies.back().wait_for_output("listens"));
    }
  }

  static std::string socket_of(int host) { return "/run/proxy" + std::to_string(host); }

  [[nodiscard]] Command through(int host, const std::string& line) {
    variables = {"WEFT_LINKS=proxy", "WEFT_PROXY=" + socket_of(host)};
    return on(sandbox, line);
  }

  static constexpr int sandbox = 2;
  std::list<Process> proxies;
};
INSTANTIATE_TEST_SUITE_P(Over, Proxied, testing::Values("proxy"), by_name);

TEST_P(Proxied, Dtest) {
  const std::string line = "dtest -P weft -b 200000 -B 100";
  Process server(through(0, line));
  await_listener(side_port, sandbox);
  const Outcome client = run(through(1, line + " -h 127.0.0.1"));
  expect_success(client, dtest_passed);
  EXPECT_THAT(client.out, HasSubstr("Server Net Address: " + Hosts::address(0)));
  expect_success(server.finish(), dtest_passed);
}

TEST_P(Proxied, AServerStopsWaitingForCallersWhenItsProxyDies) {
  Process server(through(0, "dapltest -T S -D weft"));
  await_listener(62000);
  proxies.pop_front();
  const Outcome outcome = server.finish();
  EXPECT_FALSE(outcome.timed_out);
  EXPECT_THAT(outcome.out, HasSubstr("DAT_ABORT")) << outcome;
  EXPECT_THAT(outcome.err, HasSubstr("the uDAPL adapter is cut off"));
}

using OneHost = Programs;
INSTANTIATE_TEST_SUITE_P(Over, OneHost, testing::Values("shm"), by_name);

TEST_P(OneHost, DapltestLimits) {
  const Outcome outcome = run(on(
      0,
      "dapltest -T L -D weft -w 4 -m 100 limit_ia limit_pz limit_cno limit_evd limit_ep limit_rsp limit_psp "
      "limit_lmr limit_rpost"));
  // It counts a refusal as the limit, and passes.
  expect_success(outcome, "recv buffers posted per EP: 100");
  EXPECT_THAT(outcome.out, HasSubstr("IAs opened: 100"));
  for (const std::string objects : {"PZs", "CNOs", "EVDs", "EPs", "RSPs", "PSPs", "LMRs"})
    EXPECT_THAT(outcome.out, HasSubstr(objects + " created: 100"));
}

TEST_P(OneHost, AnInstalledTreeWorksWhereItIsAndAfterAMove) {
  const Outcome installed =
      run({.words = {WEFT_CMAKE, "--install", staged(".."), "--prefix", "/run/first place"}});
  ASSERT_EQ(installed.status, 0) << installed;
  // The build folder is still there, so only the loader's own account shows that it is not being used.
  const auto expect_loaded_from = [&](const std::string& prefix) {
    registry = prefix + "/share/weft/dat.conf";
    variables.emplace_back("LD_DEBUG=libs");
    const Outcome outcome = run(on(0, "dtestx -q -P weft"));
    EXPECT_THAT(outcome.out, HasSubstr("Local Address AF_INET - " + Hosts::address(0))) << outcome;
    EXPECT_THAT(outcome.err, HasSubstr("calling init: " + prefix + "/lib/libweft-dat.so.2"));
  };
  expect_loaded_from("/run/first place");
  fs::rename("/run/first place", "/run/moved");
  variables = {"LD_LIBRARY_PATH=/run/moved/lib"};
  expect_loaded_from("/run/moved");
}

}  // namespace
}  // namespace weft::test
