// The tests of faults prove nothing unless the hosts' cuts and resets are real.

#include "launch/jobs.hpp"
#include "support/hosts.hpp"

namespace weft::test {
namespace {

TEST(NamespaceHosts, AreReachedByNameUntilTheyAreCutOrReset) {
  if (const std::string why = Hosts::obstacle(); !why.empty()) GTEST_SKIP() << why;
  const Hosts hosts(2);
  EXPECT_EQ(run({.words = {Hosts::rsh(), "host1", "echo", "$(hostname)"}}).out, "host1\n");

  Process server(Hosts::on(0, {.words = {"python3", "-uc",
                                         "import socket, time; s = socket.create_server(('', 7000)); "
                                         "print('ready'); time.sleep(30)"}}));
  ASSERT_TRUE(server.wait_for_output("ready"));
  const auto call = [](const std::string& limit, const std::string& then) {
    return Hosts::on(1, {.words = {"timeout", limit, "bash", "-c", "exec 3<>/dev/tcp/host0/7000; " + then}});
  };
  hosts.cut(0);
  EXPECT_NE(run(call("0.5", "true")).status, 0);
  hosts.mend(0);

  Process client(call("20", "echo connected; cat <&3"));
  ASSERT_TRUE(client.wait_for_output("connected"));
  EXPECT_EQ(hosts.reset_connections(1), 1);
  EXPECT_EQ(client.finish().status, 1);
  EXPECT_TRUE(Hosts::empties(1));
  EXPECT_THAT(Hosts::processes_on(0), testing::Contains(server.pid()));
}

}  // namespace
}  // namespace weft::test
