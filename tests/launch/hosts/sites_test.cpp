// Jobs under what sites really run: sshd, Slurm, Hydra and PRRTE.

#include <unistd.h>

#include <csignal>
#include <deque>
#include <fstream>

#include "launch/hosts/on_hosts.hpp"

namespace weft::test {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::SizeIs;

class Site : public OnHosts {
 protected:
  static std::string missing(const Words& programs, bool needs_root) {
    if (needs_root && ::getuid() != 0) return "its servers need root";
    for (const std::string& program : programs) {
      if (run({.words = {"which", program}}).status != 0) return "needs " + program;
    }
    return {};
  }

  /// Its output goes to a file in /run, since nobody would empty a pipe.
  void serve(int host, const std::string& command) {
    servers.emplace_back(
        Hosts::on(host, {.words = {"sh", "-c", "exec " + command + " >>/run/servers.log 2>&1"}}));
  }
  static testing::AssertionResult comes_true(const std::string& script) {
    if (run(patient({.words = {"sh", "-c", "until " + script + "; do sleep 0.1; done"}})).status == 0)
      return testing::AssertionSuccess();
    return testing::AssertionFailure() << script << "\n" << run({.words = {"cat", "/run/servers.log"}});
  }

  static Command under(Words launcher, const Words& program) {
    launcher.insert(launcher.end(), program.begin(), program.end());
    return patient({.words = launcher, .directory = "/run"});
  }

  /// `launcher` starts four ranks.
  void expect_jobs_run_under(const Words& launcher) const {
    const auto sums = [](const Outcome& outcome) {
      EXPECT_EQ(outcome.status, 0) << outcome;
      EXPECT_EQ(lines_of(outcome.out), Words(4, "Weft sums 4")) << outcome;
    };
    sums(run(under(launcher, {mpi_actor, "init", "all-to-all", "count", "finalize"})));
    for (const char* program : {"actor_mpich", "actor_openmpi_rpath"})
      sums(run(under(launcher, {staged("bin/weft"), "exec", built(program), "init", "count", "finalize"})));

    const Outcome nested = run(under(
        launcher, {actor, "join", "exchange=3000", "place", "2:system=" + actor + " join place", "leave"}));
    EXPECT_EQ(sorted_lines(nested.out),
              (Words{"rank 0 of 1, program 0", "rank 0 of 4, program 0", "rank 1 of 4, program 0",
                     "rank 2 of 4, program 0", "rank 3 of 4, program 0", "system gave 0"}))
        << nested;
    const Outcome aborted = run(under(launcher, {mpi_actor, "init", "barrier", "3:abort=7", "receive"}));
    EXPECT_FALSE(aborted.timed_out || aborted.status == 0) << aborted;
  }

  /// The launcher must let the others live. None of them has talked to the one that dies.
  void expect_news_of_a_death_under(const Words& launcher) const {
    for (const std::string dead : {"0", "3"}) {
      const Outcome outcome =
          run(under(launcher, {actor, "join", "exchange", dead + ":raise=9", "mourn=1", "leave"}));
      EXPECT_EQ(std::ranges::count(lines_of(outcome.out), "dead: " + dead), 3) << outcome;
    }
  }

  /// PMIx has a thread in every rank, which must not make it just probable.
  void expect_a_deadlock_to_end_the_job_under(const Words& launcher) const {
    const Outcome outcome =
        run(under(launcher, {"env", "WEFT_ON_DEADLOCK=abort", mpi_actor, "init", "receive"}));
    EXPECT_FALSE(outcome.timed_out || outcome.status == 0) << outcome;
    EXPECT_THAT(outcome.err, HasSubstr("weft: deadlock: all 4 ranks are waiting"));
  }

  std::deque<Process> servers;
};

/// The table of step, temperature, energies and pressure.
Words thermodynamics_of(const Outcome& outcome) {
  const std::size_t start = outcome.out.find("Step");
  return start == std::string::npos
             ? Words()
             : lines_of(outcome.out.substr(start, outcome.out.find("Loop time") - start));
}

TEST_F(Site, LammpsGivesTheSameNumbersOnFourHostsThroughSshdAsOnOne) {
  if (const std::string why = missing({"/usr/sbin/sshd", "ssh", "lmp"}, true); !why.empty())
    GTEST_SKIP() << why;
  hosts.emplace(4);
  hosts->shell(Hosts::head, R"(cd /run; mkdir sshd
    for key in host user; do ssh-keygen -q -t ed25519 -N '' -f $key; done
    sed "s/^/* /" host.pub >known
    printf '%s\n' 'HostKey /run/host' 'AuthorizedKeysFile /run/user.pub' 'PidFile none' 'SetEnv HOME=/run' >sshd_config
    printf '%s\n' 'IdentityFile /run/user' 'UserKnownHostsFile /run/known' 'KexAlgorithms curve25519-sha256' >ssh_config
    mount --bind ssh_config /etc/ssh/ssh_config)");
  for (int host = 0; host < 4; ++host) serve(host, "/usr/sbin/sshd -De -f /run/sshd_config");
  ASSERT_TRUE(comes_true("[ $(grep -c 'listening on 0.0.0.0' /run/servers.log) = 4 ]"));

  const std::string melt = "lmp -in /usr/share/lammps/examples/melt/in.melt -log none";
  const Outcome far = run(with("WEFT_LOG=info", patient(job({"--hosts", hosts->list(1), melt}))));
  EXPECT_EQ(far.status, 0) << far;
  EXPECT_THAT(far.err, HasSubstr("over tcp"));
  EXPECT_THAT(thermodynamics_of(far), SizeIs(7)) << far;
  EXPECT_EQ(thermodynamics_of(far), thermodynamics_of(run(patient(job({"-n 4", melt})))));

  // A reset takes the ssh session too.
  Process launcher(patient(job({"--hosts host0", actor, "join await=10 leave"})));
  ASSERT_TRUE(launcher.wait_for_output("ready"));
  EXPECT_EQ(hosts->reset_connections(0), 2);
  ::kill(launcher.pid(), SIGUSR1);
  EXPECT_TRUE(printed(launcher.finish(), {"ready", "got 10"}));
}

TEST_F(Site, JobsRunUnderSlurm) {
  const Words programs{"/usr/sbin/munged", "/usr/sbin/slurmctld", "/usr/sbin/slurmd", "srun"};
  if (const std::string why = missing(programs, true); !why.empty()) GTEST_SKIP() << why;
  hosts.emplace(2);
  hosts->shell(Hosts::head,
               "cd /run; mkdir munge state host0 host1; (umask 77; head -c 64 /dev/urandom >munge/key)");
  std::ofstream("/run/slurm.conf") << R"(ClusterName=test
SlurmctldHost=head
SlurmUser=root
StateSaveLocation=/run/state
SlurmctldPidFile=/run/state/pid
SlurmdSpoolDir=/run/%n
SlurmdPidFile=/run/%n/pid
TmpFS=/run/%n
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
MessageTimeout=60
MpiDefault=none
NodeName=host[0-1] CPUs=2
PartitionName=all Nodes=ALL Default=YES
)";
  std::ofstream("/run/cgroup.conf") << "CgroupPlugin=cgroup/v1\n";
  ::setenv("SLURM_CONF", "/run/slurm.conf", 1);
  serve(Hosts::head, "/usr/sbin/munged -Ff --key-file=/run/munge/key --seed-file=/run/munge/seed");
  ASSERT_TRUE(comes_true("munge -n"));
  serve(Hosts::head, "/usr/sbin/slurmctld -D");
  for (const int host : {0, 1}) serve(host, "/usr/sbin/slurmd -D");
  ASSERT_TRUE(comes_true("[ \"$(sinfo -h -o '%D %t')\" = '2 idle' ]"));

  expect_jobs_run_under({"srun", "-n4", "--mpi=pmi2"});
  expect_jobs_run_under({"srun", "-n4", "--mpi=pmix"});
  expect_a_deadlock_to_end_the_job_under({"srun", "-n4", "--mpi=pmix"});
  expect_news_of_a_death_under({"srun", "-n4", "--mpi=pmi2"});
  EXPECT_THAT(run(under({"srun", "-n4"}, {mpi_actor, "init"})).err,
              HasSubstr("Give srun --mpi=pmix or --mpi=pmi2"));

  const Words batch{"salloc", "--quiet", "-n4", staged("bin/weft"), "run"};
  EXPECT_TRUE(printed(run(under(batch, {"hostname"})), {"host0", "host0", "host1", "host1"}));
  EXPECT_TRUE(printed(run(under(batch, {built("actor_mpich"), "init", "count", "finalize"})),
                      Words(4, "Weft sums 4")));
  // As in a batch script, the launcher's own host is one of them.
  EXPECT_TRUE(printed(run(Hosts::on(0, under(batch, {"hostname"}))), {"host0", "host0", "host1", "host1"}));
}

TEST_F(Site, JobsRunUnderHydra) {
  if (const std::string why = missing({"mpiexec.mpich"}, false); !why.empty()) GTEST_SKIP() << why;
  hosts.emplace(2);
  Words hydra{"mpiexec.mpich", "-launcher", "rsh", "-launcher-exec", Hosts::rsh(), "-hosts",
              hosts->list(2),  "-n",        "4"};
  expect_jobs_run_under(hydra);
  EXPECT_THAT(
      lines_of(
          run(under(hydra, {actor, "join", "leave", ":", "-n", "1", actor, "join", "place", "leave"})).out),
      Contains("rank 4 of 5, program 1"));
  EXPECT_THAT(run(under(hydra, {"bash", "-c", "eval \"exec $PMI_FD>&-\"; " + actor + " join; sleep 1"})).err,
              HasSubstr("PMI_FD open"));

  // Hydra would kill the others at once. So here only a child of each rank's process joins, and dies.
  hydra.insert(hydra.end(), {"bash", "-c", "\"$@\"; sleep 3", "bash"});
  expect_news_of_a_death_under(hydra);
}

TEST_F(Site, JobsRunUnderPrrte) {
  if (::access(WEFT_PRTERUN, X_OK) != 0) GTEST_SKIP() << "needs " WEFT_PRTERUN ", from conda-forge";
  hosts.emplace(2);
  Words prterun{WEFT_PRTERUN, "--allow-run-as-root", "--prtemca", "plm_ssh_agent", Hosts::rsh(),
                "--host",     hosts->list(2),        "--bind-to", "none",          "-n",
                "4"};
  expect_jobs_run_under(prterun);
  expect_a_deadlock_to_end_the_job_under(prterun);
  prterun.insert(prterun.end(), {"--runtime-options", "recoverable"});
  expect_news_of_a_death_under(prterun);
}

}  // namespace
}  // namespace weft::test
