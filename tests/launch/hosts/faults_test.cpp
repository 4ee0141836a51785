#include <unistd.h>

#include <csignal>

#include "launch/hosts/on_hosts.hpp"
#include "support/memory_cap.hpp"

namespace weft::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

class HostFaults : public OnHosts {
 protected:
  /// The process that the others on the host descend from.
  static pid_t agent_on(int host) {
    for (const pid_t pid : Hosts::processes_on(host)) {
      if (run({.words = {"cat", "/proc/" + std::to_string(pid) + "/comm"}}).out == "weft\n") return pid;
    }
    throw std::runtime_error("no agent runs on " + Hosts::name(host));
  }

  const std::string impatient = "WEFT_HOST_TIMEOUT=4";
};

// The other tests prove nothing unless these are real.
TEST_F(HostFaults, TheFixturesCutsAndResetsAreReal) {
  hosts.emplace(2);
  Process server(Hosts::on(0, {.words = {"python3", "-uc",
                                         "import socket, time; s = socket.create_server(('', 7000)); "
                                         "print('ready'); time.sleep(30)"}}));
  ASSERT_TRUE(server.wait_for_output("ready"));
  const auto call = [](const std::string& limit, const std::string& then) {
    return Hosts::on(1, {.words = {"timeout", limit, "bash", "-c", "exec 3<>/dev/tcp/host0/7000; " + then}});
  };
  hosts->cut(0);
  EXPECT_NE(run(call("0.5", "true")).status, 0);
  hosts->mend(0);

  Process client(call("20", "echo connected; cat <&3"));
  ASSERT_TRUE(client.wait_for_output("connected"));
  EXPECT_EQ(hosts->reset_connections(1), 1);
  EXPECT_EQ(client.finish().status, 1);
  EXPECT_THAT(Hosts::processes_on(0), testing::Contains(server.pid()));
}

TEST_F(HostFaults, ResetsLoseAndDoubleNoOutput) {
  hosts.emplace(1);
  Process launcher(across({"-n 1 seq 700000"}));
  int resets = 0;
  for (int round = 1; round <= 6; ++round) {
    ASSERT_TRUE(launcher.wait_for_output("\n" + std::to_string(round * 80'000) + "\n"));
    resets += hosts->reset_connections(round % 2 == 0 ? 0 : Hosts::head);
  }
  const Outcome outcome = launcher.finish();
  EXPECT_GE(resets, 4);
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_TRUE(outcome.out == run({.words = {"seq", "700000"}}).out);
}

TEST_F(HostFaults, AHostThatIsCutOffIsReportedAndEndsItsRanks) {
  hosts.emplace(2);
  Process launcher(with(impatient, across({actor, "join exchange print=up hang"})));
  ASSERT_TRUE(launcher.wait_for_output("up", 4));
  hosts->cut(1);
  EXPECT_TRUE(failed_with(ignoring_slow_starts(launcher.finish()), 1,
                          "lost host1, with ranks 2-3: it no longer answers"));
  EXPECT_TRUE(Hosts::empties(0) && Hosts::empties(1));
}

TEST_F(HostFaults, AKilledAgentTakesItsRanksWithIt) {
  hosts.emplace(2);
  Process launcher(across({actor, "join exchange print=up hang"}));
  ASSERT_TRUE(launcher.wait_for_output("up", 4));
  ::kill(agent_on(0), SIGKILL);
  EXPECT_TRUE(failed_with(launcher.finish(), 1, "lost host0, with ranks 0-1"));
  EXPECT_TRUE(Hosts::empties(0) && Hosts::empties(1));
}

TEST_F(HostFaults, NeitherAStoppedHostNorAStoppedLauncherIsDead) {
  hosts.emplace(2);
  Process launcher(with(impatient, across({actor, "join exchange await=10 leave"})));
  ASSERT_TRUE(launcher.wait_for_output("ready", 4));
  const auto stop_for_long = [](const std::vector<pid_t>& pids, const std::function<void()>& meanwhile) {
    for (const pid_t pid : pids) ::kill(pid, SIGSTOP);
    meanwhile();
    ::sleep(5);
    for (const pid_t pid : pids) ::kill(pid, SIGCONT);
  };
  stop_for_long(Hosts::processes_on(0), [] {});
  stop_for_long({launcher.pid()}, [&] { EXPECT_EQ(hosts->reset_connections(1), 1); });
  ::kill(launcher.pid(), SIGUSR1);
  const Outcome outcome = ignoring_slow_starts(launcher.finish());
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_EQ(outcome.err, "");
}

TEST_F(HostFaults, ASurvivingJobHearsOfEveryDeathAndOutlivesTheHostThatStartedOthers) {
  hosts.emplace(9);
  Process launcher(with(
      impatient,
      across({"--survive -ppn 1", actor, "join exchange print=up 0:hang 3:raise=9 5:exit=3 mourn=3 leave"})));
  ASSERT_TRUE(launcher.wait_for_output("up", 9));
  hosts->cut(0);
  const Outcome outcome = launcher.finish();
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_EQ(std::ranges::count(lines_of(outcome.out), "dead: 0 3 5"), 6) << outcome;
  EXPECT_THAT(outcome.err,
              AllOf(HasSubstr("lost host0, with rank 0"),
                    HasSubstr("rank 3 on host3 was killed by signal 9 (SIGKILL); the job goes on")));
  EXPECT_TRUE(Hosts::empties(0));
}

TEST(Surviving, EndsAtAnAbortOrWithTheLastRankOrIfTheJobCannotForm) {
  const auto survive = [](const std::string& steps) {
    return run(job({"-n 3 --survive", built("actor"), steps}));
  };
  EXPECT_EQ(survive("join exchange 1:raise=9 mourn=1 abort=5").status, 5);
  EXPECT_THAT(survive("join exchange raise=9").err, HasSubstr("and no rank is left"));
  EXPECT_TRUE(failed_with(survive("join 1:raise=9 exchange"), 137, "rank 1 was killed"));
  const Outcome outcome = survive("join exchange 0:give-up-on=2 2:hang mourn=1 leave");
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_EQ(outcome.out, "dead: 2\ndead: 2\n");
}

// It records an agent's own handshake by standing in the middle, and so has something true to replay.
constexpr const char* intruder = R"(
import os, resource, socket, struct, threading
resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
def call(): return socket.create_connection(('127.0.0.1', 7100))
def is_dropped(s):
    try: return s.recv(1) == b''
    except ConnectionError: return True
def offer(knock, proof):
    s = call(); s.sendall(knock); assert len(s.recv(48, socket.MSG_WAITALL)) == 48
    s.sendall(proof); assert is_dropped(s)
middle = socket.create_server(('', 7101)); print('listening')
agent, launcher = middle.accept()[0], call()
knock = agent.recv(32, socket.MSG_WAITALL); launcher.sendall(knock)
agent.sendall(launcher.recv(48, socket.MSG_WAITALL))
proof = agent.recv(32, socket.MSG_WAITALL)
middle.close()
agent.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack('ii', 1, 0)); agent.close()
offer(knock, proof); offer(knock, os.urandom(32))
junk = call(); junk.sendall(os.urandom(500)); assert is_dropped(junk)
silent = [call() for _ in range(1000)]
assert is_dropped(silent[0])
print('all dropped'); threading.Event().wait(90)
)";

TEST_F(HostFaults, JunkAWrongKeyAReplayAndSilentCallersAreDroppedAtTheLaunchersPort) {
  hosts.emplace(1);
  Process stranger(patient({.words = {"python3", "-uc", intruder}}));
  ASSERT_TRUE(stranger.wait_for_output("listening"));
  // Some kernels have no NAT, and others let only root rewrite packets.
  hosts->shell(
      Hosts::head,
      "nft 'add table inet detour; add chain inet detour in { type nat hook prerouting priority -100; }; "
      "add rule inet detour in iif br0 tcp dport 7100 redirect to :7101' || "
      "nft 'add table inet detour; add chain inet detour in { type filter hook prerouting priority -300; }; "
      "add chain inet detour out { type filter hook output priority -300; }; "
      "add rule inet detour in iif br0 tcp dport 7100 tcp dport set 7101; "
      "add rule inet detour out tcp sport 7101 tcp sport set 7100'");
  Process launcher(with("WEFT_PORTS=7100-7100",
                        with("WEFT_HOST_TIMEOUT=60", across({actor, "join exchange await=10 leave"}))));
  const MemoryCap cap(128, launcher.pid());
  ASSERT_TRUE(stranger.wait_for_output("all dropped")) << stranger.finish();
  hosts->shell(Hosts::head, "nft delete table inet detour");
  ASSERT_TRUE(launcher.wait_for_output("ready", 2)) << launcher.finish();
  ::kill(launcher.pid(), SIGUSR1);
  EXPECT_TRUE(printed(launcher.finish(), {"ready", "ready", "got 10", "got 10"}));
}

}  // namespace
}  // namespace weft::test
