// Debian's uDAPL test programs, unchanged, on namespace hosts.

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <filesystem>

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
    hosts.emplace(2);
    // The programs' fixed ports must not be given to a connection first.
    hosts->shell(0, "echo 20000 30000 > /proc/sys/net/ipv4/ip_local_port_range");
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

  void await_listener(int port) const {
    hosts->shell(0, fmt::format("until ss -Hltn sport = :{} | grep -q .; do sleep 0.02; done", port));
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
