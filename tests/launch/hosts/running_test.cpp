// What `weft run` does on one host, it does on many.

#include <csignal>
#include <fstream>

#include "base/net/socket.hpp"
#include "launch/hosts/on_hosts.hpp"

namespace weft::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::Each;
using testing::HasSubstr;
using testing::Not;
using testing::SizeIs;

using ManyHosts = OnHosts;

TEST_F(ManyHosts, RanksRunWhereAndAsTheyAreTold) {
  hosts.emplace(2);
  const Scratch scratch;
  scratch.write("hosts", "\xEF\xBB\xBFhost0 slots=2\r\nhead\r\nhost1:1\r\n");
  Command command =
      with("WORD=it's", job({"--hostfile hosts --rsh", Hosts::rsh(), "sh -c"},
                            {"echo $WEFT_RANK $(hostname) $WEFT_LOCAL_RANK/$WEFT_LOCAL_SIZE $WORD $(ls)"}));
  command.directory = scratch.path();
  EXPECT_TRUE(printed(run(command), {"0 host0 0/2 it's hosts", "1 host0 1/2 it's hosts",
                                     "2 head 0/1 it's hosts", "3 host1 0/1 it's hosts"}));
  EXPECT_THAT(run(across({"--report-bindings --bind-to hwthread true"})).err,
              HasSubstr("on host1: rank 3 is bound to CPUs"));
  EXPECT_TRUE(
      printed(run(across({built("actor_mpich_rpath"), "init count finalize"})), Words(4, "Weft sums 4")));
}

TEST_F(ManyHosts, StartAsATreeAndFromTheLauncherWhereThatFails) {
  hosts.emplace(11);
  const Scratch scratch;
  const auto callers = [&](const std::string& rule) {
    const std::string rsh = scratch.write(
        "rsh", "#!/bin/sh\n" + rule + "\nhostname >>$0.log\nexec " + Hosts::rsh() + " \"$@\"\n", true);
    const std::string log = scratch.write("rsh.log", "");
    EXPECT_TRUE(printed(
        run(patient(job({"--hosts", hosts->list(1), "--rsh", rsh, actor, "join exchange=3000 leave"}))), {}));
    return sorted_lines(run({.words = {"cat", log}}).out);
  };
  Words tree(8, "head");
  tree.insert(tree.end(), 3, "host0");
  EXPECT_EQ(callers(""), tree);
  EXPECT_EQ(callers("[ $(hostname) = head ] || exit 255"), Words(11, "head"));
}

TEST_F(ManyHosts, NoSecretIsOnACommandLineOrInTheEnvironment) {
  hosts.emplace(2);
  Process launcher(across({actor, "join key exchange print=up hang"}));
  ASSERT_TRUE(launcher.wait_for_output("up", 4));
  Words keys = lines_of(launcher.output_so_far());
  std::erase(keys, "up");
  EXPECT_THAT(keys, AllOf(SizeIs(4), Each(keys.at(0))));
  for (const pid_t pid : Hosts::processes_on(1)) {
    const std::string proc = "/proc/" + std::to_string(pid);
    EXPECT_THAT(run({.words = {"xargs", "-0a", proc + "/cmdline"}}).out, Not(ContainsRegex("[0-9a-f]{32}")));
    EXPECT_THAT(run({.words = {"xargs", "-0a", proc + "/environ"}}).out, Not(HasSubstr(keys.at(0))));
  }
}

TEST_F(ManyHosts, InputArrivesByteForByteAndLinesStayWhole) {
  hosts.emplace(2);
  Command copy = across({"--stdin 3 cat"});
  for (int i = 0; i < 3'000'000; ++i) copy.input += static_cast<char>(i * 7 % 251);
  EXPECT_TRUE(run(copy).out == copy.input);

  const Outcome outcome =
      run(shell_across("-l", "yes $(printf %020000d 0 | tr 0 $WEFT_RANK) | head -n 50; echo bye >&2"));
  Words expected;
  for (const char rank : {'0', '1', '2', '3'})
    expected.insert(expected.end(), 50, std::string{'[', rank, ']', ' '} + std::string(20000, rank));
  EXPECT_TRUE(sorted_lines(outcome.out) == expected) << outcome;
  EXPECT_EQ(sorted_lines(outcome.err), (Words{"[0] bye", "[1] bye", "[2] bye", "[3] bye"}));
}

TEST_F(ManyHosts, AReaderThatLeavesEndsTheWriters) {
  hosts.emplace(2);
  Command command = across({"yes"});
  command.words.insert(command.words.begin(), {"sh", "-c", "\"$@\" | head -n 1", "sh"});
  const Outcome outcome = run(command);
  EXPECT_EQ(outcome.out, "y\n");
  EXPECT_THAT(outcome.err, HasSubstr("SIGPIPE"));
}

TEST_F(ManyHosts, TheFirstFailureGivesOneMessageThatNamesItsHost) {
  hosts.emplace(2);
  EXPECT_TRUE(failed_with(run(across({mpi_actor, "init barrier 3:raise=9 receive"})), 137,
                          "rank 3 on host1 was killed by signal 9"));
  EXPECT_TRUE(
      failed_with(run(across({actor, "join exchange 0:abort=7 hang"})), 7, "rank 0 on host0 gave up"));
  EXPECT_TRUE(failed_with(run(across({"--timeout 5", actor, "join call=MPI_Recv hang"})), 124,
                          "ranks 0-3 in MPI_Recv"));
  EXPECT_TRUE(failed_with(run(across({"nothing-by-this-name"})), 127, ": cannot run 'nothing-by-this-name'"));
  const Outcome stray = run(job({"--hosts host0,nowhere --rsh", Hosts::rsh(), "echo started"}));
  EXPECT_TRUE(failed_with(
      stray, 1, "cannot start on nowhere: /run/rsh exited with status 255: rsh: nowhere: no such host"));
  EXPECT_EQ(stray.out, "");
  EXPECT_TRUE(Hosts::empties(0) && Hosts::empties(1));
}

TEST_F(ManyHosts, SignalsArePassedOnAndSigkillLeavesNothing) {
  hosts.emplace(2);
  for (const int last : {SIGTERM, SIGKILL}) {
    Process launcher(across({actor, "join fork await=10 hang"}));
    ASSERT_TRUE(launcher.wait_for_output("ready", 4));
    ::kill(launcher.pid(), SIGUSR1);
    ASSERT_TRUE(launcher.wait_for_output("got 10", 4));
    ::kill(launcher.pid(), last);
    EXPECT_EQ(launcher.finish().status, 128 + last);
    EXPECT_TRUE(Hosts::empties(0) && Hosts::empties(1));
  }
}

TEST_F(ManyHosts, TheWayIsFoundPastFalseAddressesByIpv6AloneAndWithinThePorts) {
  hosts.emplace(2);
  for (const int host : {Hosts::head, 0, 1}) {
    const std::string device = host == Hosts::head ? "br0" : "eth0";
    const std::string number = std::to_string(host + 2);
    hosts->shell(host, "ip -4 address flush dev " + device + "; ip address add fd00::" + number +
                           "/64 nodad dev " + device + R"(
      ip link add docker0 up type veth peer name vpn0; ip link set vpn0 up
      ip address add 172.17.0.1/16 dev docker0; ip address add 10.8.0.)" +
                           number + R"(/24 dev vpn0
      nft 'add table inet wall; add chain inet wall in { type filter hook input priority 0; }
           add rule inet wall in tcp flags & (syn | ack) == syn tcp dport != 7100-7103 drop')");
  }
  std::ofstream("/etc/hosts") << "127.0.0.1 localhost\n";
  EXPECT_TRUE(printed(run(with("WEFT_PORTS=7100-7103", across({mpi_actor, "init count finalize"}))),
                      Words(4, "Weft sums 4")));
  const Outcome walled_in = run(with("WEFT_HOST_TIMEOUT=2", across({"true"})));
  EXPECT_TRUE(failed_with(ignoring_slow_starts(walled_in), 1, "set WEFT_PORTS"));
}

TEST_F(ManyHosts, TwoHundredAndFiftySixRanksOnSixteenFinishAnAllToAll) {
  hosts.emplace(16);
  EXPECT_TRUE(
      printed(run(across({"-ppn 16", mpi_actor, "init all-to-all finalize 255:print=done"})), {"done"}));
}

Command doctor(const Words& words) {
  Command command{.words = {staged("bin/weft"), "doctor"},
                  .environment = {"WEFT_HOST_TIMEOUT=8"},
                  .limit = std::chrono::seconds(100)};
  command.words.insert(command.words.end(), words.begin(), words.end());
  return command;
}

TEST_F(ManyHosts, TheDoctorPassesHealthyHosts) {
  hosts.emplace(2);
  const Outcome outcome = run(doctor({"--hosts", "head,host0,host1", "--rsh", Hosts::rsh()}));
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(outcome.out, AllOf(ContainsRegex("ok +reach +host1, head"), ContainsRegex("ok +mtu +1500"),
                                 HasSubstr("memlock"), HasSubstr("cross-memory"), HasSubstr("cpu quota"),
                                 HasSubstr("\n0 problems")));
  EXPECT_EQ(run(doctor({})).status, 0);
  EXPECT_EQ(run(doctor({"host0"})).status, 2);
}

TEST_F(ManyHosts, TheDoctorNamesEachFaultAndItsRemedy) {
  hosts.emplace(5);
  const std::string wall =
      "nft 'add table inet wall; add chain inet wall in { type filter hook input priority 0; }; add rule "
      "inet wall in ";
  hosts->shell(1, wall + "ip saddr " + Hosts::address(0) + " tcp flags syn drop'");
  hosts->shell(2, wall + "ip saddr " + Hosts::address(0) + " ip length > 1000 drop'");
  hosts->shell(3, "ip link set eth0 mtu 1400");
  const Scratch scratch;
  const std::string rsh = scratch.write("rsh", R"(#!/bin/sh
    [ $1 = host1 ] && ulimit -n 1000
    [ $1 = host4 ] && { sed 's/^weft [^ ]*/weft 99.0/' | /run/rsh "$@"; exit; }
    exec /run/rsh "$@")",
                                        true);
  const Outcome outcome = run(doctor({"--hosts", hosts->list(1) + ",nowhere", "--rsh", rsh}));
  EXPECT_EQ(outcome.status, 1);
  for (const char* finding :
       {"problem +reach +no way leads to host1 [^\n]*WEFT_PORTS", "problem +mtu +small packets reach host2",
        "warning +mtu +1500 here and 1400 on host3", "warning +descriptors +at most 1000",
        "problem +version +[^\n]*99.0", "problem +launch +[^\n]*no such host"}) {
    EXPECT_THAT(outcome.out, ContainsRegex(finding));
  }
}

// The folders that it reads are pretence, in mounts of its own. The limit, the filter and the ports are real.
TEST_F(ManyHosts, TheDoctorWarnsOfWhatSlowsAHostDown) {
  hosts.emplace(0);
  const std::string pretence = R"(mount -t tmpfs none /sys/class; mkdir -p /sys/class/infiniband/mlx5_0
    mount -t tmpfs none /sys/fs/cgroup; cd /sys/fs/cgroup; mkdir cpu
    echo 50000 100000 >cpu.max; echo 50000 >cpu/cpu.cfs_quota_us; echo 100000 >cpu/cpu.cfs_period_us
    ulimit -l 64; exec "$@")";
  const std::string filter = R"(import ctypes, os, sys
seccomp = ctypes.CDLL('libseccomp.so.2'); seccomp.seccomp_init.restype = ctypes.c_void_p
rules = ctypes.c_void_p(seccomp.seccomp_init(0x7FFF0000))
seccomp.seccomp_rule_add(rules, 0x50001, seccomp.seccomp_syscall_resolve_name(b'process_vm_readv'), 0)
seccomp.seccomp_load(rules); os.execv(sys.argv[1], sys.argv[1:]))";
  Command command = with("WEFT_PORTS=7000-7000", doctor({}));
  command.words.insert(command.words.begin(),
                       {"unshare", "--mount", "sh", "-ec", pretence, "sh", "python3", "-c", filter});
  const Outcome outcome = run(command);
  EXPECT_EQ(outcome.status, 0) << outcome;
  for (const char* finding :
       {"warning +ports +WEFT_PORTS=7000-7000 has 1 free[^\n]*Widen it",
        "warning +memlock +64 KiB[^\n]*limits.conf",
        "warning +cross-memory +process_vm_readv fails .Operation not permitted[^\n]*seccomp",
        "warning +cpu quota +the time of 0.5 processors[^\n]*cpuset"}) {
    EXPECT_THAT(outcome.out, ContainsRegex(finding));
  }

  const net::Listener taken = net::listen_everywhere({7000, 7000}).value();
  const Outcome crowded_out = run(with("WEFT_PORTS=7000-7000", doctor({})));
  EXPECT_EQ(crowded_out.status, 1);
  EXPECT_THAT(crowded_out.out, ContainsRegex("problem +ports +[^\n]*Set WEFT_PORTS to a free range"));
}

}  // namespace
}  // namespace weft::test
