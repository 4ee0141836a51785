// Other projects' programs, unchanged, on Debian's libfabric and on conda-forge's.

#include <gmock/gmock.h>
#include <unistd.h>

#include <list>

#include "support/command.hpp"
#include "support/hosts.hpp"

namespace weft::test {
namespace {

using testing::HasSubstr;

class Programs : public testing::Test {
 protected:
  void SetUp() override {
    if (::access(MPI_PROGRAM, X_OK) != 0) GTEST_SKIP() << "needs conda-forge's MPICH in " CONDA;
    if (const std::string obstacle = Hosts::obstacle(); !obstacle.empty()) GTEST_SKIP() << obstacle;
    hosts.emplace(3);
  }

  static Command over_weft(std::vector<std::string> words, bool is_version_2) {
    return {.words = std::move(words),
            .environment = {"FI_PROVIDER=weft", "FI_PROVIDER_PATH=" + staged("lib/libfabric"),
                            "WEFT_KEY_FILE=/run/key", "WEFT_LOG=info",
                            is_version_2 ? "LD_LIBRARY_PATH=" CONDA "/lib" : "LD_LIBRARY_PATH"},
            .limit = std::chrono::seconds(150)};
  }

  void ping_pong(const std::string& type, bool is_version_2, int client_host) {
    SCOPED_TRACE(type + (is_version_2 ? " on libfabric 2" : " on libfabric 1"));
    const std::string port = std::to_string(++last_port);
    const std::string size = type == "dgram" ? "65536" : "300000";
    const auto command = [&](std::vector<std::string> more) {
      more.insert(more.begin(),
                  {"fi_pingpong", "-c", "-e", type, "-I", "20", "-S", client_host == 0 ? size : "64"});
      return over_weft(std::move(more), is_version_2);
    };
    Process server(Hosts::on(0, command({"-B", port})));
    hosts->shell(0, "until ss -Hltn sport = " + port + " | grep -q .; do sleep 0.02; done");
    const Outcome client = run(Hosts::on(client_host, command({"-P", port, Hosts::address(0)})));
    ASSERT_EQ(client.status, 0) << client;
    EXPECT_THAT(client.out, HasSubstr("=20"));
    EXPECT_THAT(client.err, HasSubstr(client_host == 0 ? "over shm" : "over tcp"));
    const Outcome served = server.finish();
    EXPECT_EQ(served.status, 0) << served;
  }

  std::optional<Hosts> hosts;
  int last_port = 7000;
};

TEST_F(Programs, PingPongChecksItsDataOnEachTypeOfEndpointOnOneHostAndOnTwo) {
  for (const char* type : {"rdm", "msg", "dgram"}) {
    for (const bool is_version_2 : {false, true}) {
      for (const int client_host : {0, 1}) ping_pong(type, is_version_2, client_host);
    }
  }
}

// They run on host2, whose loopback carries only the program's own side channel.
TEST_F(Programs, PingPongGoesThroughProxiesAndHearsOfTheirDeath) {
  hosts->shell(2, "ip link set eth0 down");
  std::list<Process> proxies;
  for (const int host : {0, 1}) {
    const Command proxy{
        .words = {staged("bin/weft"), "proxy", "--socket", "/run/proxy" + std::to_string(host)}};
    ASSERT_TRUE(proxies.emplace_back(Hosts::on(host, proxy)).wait_for_output("listens"));
  }
  const auto command = [&](const char* proxy, const char* type, const char* rounds,
                           const std::vector<std::string>& rest) {
    Command made = over_weft({"fi_pingpong", "-c", "-e", type, "-I", rounds, "-S", "300000"}, false);
    made.words.insert(made.words.end(), rest.begin(), rest.end());
    made.environment.insert(made.environment.end(),
                            {"WEFT_LINKS=proxy", std::string("WEFT_PROXY=/run/proxy") + proxy});
    return Hosts::on(2, made);
  };
  const auto serve = [&](const char* type, const char* rounds) {
    auto server = std::make_unique<Process>(command("0", type, rounds, {"-B", std::to_string(++last_port)}));
    hosts->shell(2,
                 "until ss -Hltn sport = " + std::to_string(last_port) + " | grep -q .; do sleep 0.02; done");
    return server;
  };
  for (const char* type : {"rdm", "msg"}) {
    const auto server = serve(type, "20");
    const Outcome client = run(command("1", type, "20", {"-P", std::to_string(last_port), "127.0.0.1"}));
    EXPECT_EQ(client.status, 0) << client;
    EXPECT_THAT(client.err, HasSubstr("over proxy"));
    EXPECT_EQ(server->finish().status, 0);
  }
  const auto server = serve("rdm", "100000000");
  const Process client(command("1", "rdm", "100000000", {"-P", std::to_string(last_port), "127.0.0.1"}));
  hosts->shell(0, "until ss -Htin | grep -qE 'bytes_sent:[0-9]{7}'; do sleep 0.02; done");
  proxies.pop_front();
  const Outcome outcome = server->finish();
  EXPECT_TRUE(outcome.status != 0 && !outcome.timed_out) << outcome;
  EXPECT_THAT(outcome.err, HasSubstr("the proxy at /run/proxy0 has ended"));
}

TEST_F(Programs, MpichRunsOverTheProvider) {
  Command command = over_weft({CONDA "/bin/mpiexec", "-n", "3", MPI_PROGRAM}, true);
  command.environment.insert(command.environment.end(), {"MPIR_CVAR_CH4_NETMOD=ofi", "MPIR_CVAR_NOLOCAL=1"});
  const Outcome outcome = run(command);
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_EQ(lines_of(outcome.out), std::vector<std::string>(3, "all is well"));
  EXPECT_THAT(outcome.err, HasSubstr("over shm"));
}

TEST_F(Programs, TheProvidersOwnTestsPassOnLibfabric2) {
  EXPECT_THAT(run(over_weft({"fi_info", "--version"}, true)).out, HasSubstr("libfabric: 2."));
  const Outcome outcome = run(over_weft({PROVIDER_TESTS}, true));
  EXPECT_EQ(outcome.status, 0) << outcome;
}

}  // namespace
}  // namespace weft::test
