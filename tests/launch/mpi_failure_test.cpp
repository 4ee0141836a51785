#include <csignal>

#include "launch/jobs.hpp"

namespace weft::test {
namespace {

using testing::Each;
using testing::HasSubstr;
using testing::Truly;

struct Variant {
  std::string abi;
  std::string link;
  bool wrapped;
};

class MpiJob : public testing::TestWithParam<Variant> {
 protected:
  static Command three_ranks(const std::string& steps, const Words& last = {}) {
    Words wrapper;
    if (GetParam().wrapped) wrapper = {"sh", "-c", R"(exec 2>/dev/null; "$@"; exit $?)", "sh"};
    Command command = job({"-n 3 --links " + GetParam().link}, wrapper);
    const Words program = job({built("actor_" + GetParam().abi), steps}, last).words;
    command.words.insert(command.words.end(), program.begin() + 2, program.end());
    return command;
  }

  /// Rank 1 takes `step` while the others wait for it. Checks that the job ends in time, and leaves nobody.
  static Outcome after(const std::string& step) {
    Process launcher(three_ranks("init pid barrier 1:print=now 1:" + step + " receive"));
    EXPECT_TRUE(launcher.wait_for_output("now"));
    return finish_promptly(launcher);
  }

  static Outcome finish_promptly(Process& launcher) {
    const auto start = std::chrono::steady_clock::now();
    const Outcome outcome = launcher.finish();
    EXPECT_LT(std::chrono::steady_clock::now() - start, std::chrono::seconds(1));
    EXPECT_THAT(pids_in(outcome.out), Each(Truly(dies)));
    return outcome;
  }

  /// Before Linux 6.15, a signal inside a wrapper may be known only by the status that the wrapper makes of
  /// it.
  static testing::AssertionResult killed(const Outcome& outcome, int signal, const std::string& text) {
    if (GetParam().wrapped && failed_with(outcome, 128 + signal, "rank 1 exited with status")) {
      return testing::AssertionSuccess();
    }
    return failed_with(outcome, 128 + signal, text);
  }
};

TEST_P(MpiJob, AKilledRankIsNamedWithItsCall) {
  Process launcher(three_ranks("init barrier 1:pid receive"));
  ASSERT_TRUE(launcher.wait_for_output("\n")) << launcher.finish();
  const pid_t victim = pids_in(launcher.output_so_far()).at(0);
  ASSERT_TRUE(reaches(victim, "S"));
  ::kill(victim, SIGKILL);
  EXPECT_TRUE(
      killed(finish_promptly(launcher), SIGKILL, "rank 1 was killed by signal 9 (SIGKILL) in MPI_Recv"));
}

TEST_P(MpiJob, ACrashIsNamedWithItsCall) {
  EXPECT_TRUE(killed(after("wild-send"), SIGSEGV, "rank 1 was killed by signal 11 (SIGSEGV) in MPI_Send"));
  EXPECT_TRUE(killed(after("raise=6"), SIGABRT, "rank 1 was killed by signal 6 (SIGABRT)\n"));
}

TEST_P(MpiJob, AnAbortGivesItsCode) {
  const Outcome outcome = after("abort=42");
  EXPECT_TRUE(failed_with(outcome, 42, "rank 1 called MPI_Abort"));
  EXPECT_THAT(outcome.err, HasSubstr("42"));
}

TEST_P(MpiJob, AnExitBeforeFinalizeFails) {
  EXPECT_TRUE(failed_with(after("exit=0"), 1, "rank 1 exited with status 0 without calling MPI_Finalize"));
  EXPECT_TRUE(failed_with(after("exit=5"), 5, "rank 1 exited with status 5 without calling MPI_Finalize"));
}

TEST_P(MpiJob, AnExitWithoutInitFailsWhicheverComesFirst) {
  for (const char* steps : {"1:exit=0 nap=200 0:print=now init", "1:nap=200 1:print=now 1:exit=0 init"}) {
    Process launcher(three_ranks(steps));
    EXPECT_TRUE(launcher.wait_for_output("now"));
    EXPECT_TRUE(
        failed_with(finish_promptly(launcher), 1, "rank 1 exited with status 0 without calling MPI_Init"));
  }
}

TEST_P(MpiJob, AMisspeltSettingIsReportedOnce) {
  Command command = three_ranks("init finalize");
  command.environment = {"WEFT_LOGS=info"};
  EXPECT_TRUE(failed_with(run(command), 0, "Did you mean WEFT_LOG?"));
}

TEST_P(MpiJob, ASlowStarterIsWaitedFor) {
  EXPECT_TRUE(printed(run(three_ranks("2:nap=1500 init count finalize")), Words(3, "Weft sums 3")));
}

TEST_P(MpiJob, ARankMayForkAndRunAnotherMpiProgram) {
  const std::string inner = "0:system='" + built("actor_" + GetParam().abi) + "' init count finalize";
  EXPECT_TRUE(printed(run(three_ranks("init barrier fork-and-exit", {inner, "count", "finalize"})),
                      {"Weft sums 1", "system gave 0", "Weft sums 3", "Weft sums 3", "Weft sums 3"}));
}

TEST_P(MpiJob, AForkedChildDoesNotHideItsRanksDeath) {
  EXPECT_TRUE(
      killed(run(three_ranks("init barrier 1:fork 1:raise=9 receive")), SIGKILL, "rank 1 was killed"));
}

TEST_P(MpiJob, KillingTheLauncherLeavesNoRankAndNoFile) {
  if (run({.words = {"unshare", "-rm", "true"}}).status != 0) GTEST_SKIP() << "needs user namespaces";
  // The job gets empty folders of its own. They are listed once the launcher has gone.
  const Scratch scratch;
  Command command = three_ranks("init barrier pid receive");
  const std::string script =
      R"(mount -t tmpfs none /dev/shm; "$@" & echo launcher $!; wait; ls -A /dev/shm; ls -A)";
  command.words.insert(command.words.begin(), {"unshare", "-rm", "sh", "-ec", script, "sh"});
  command.directory = scratch.path();
  command.environment = {"TMPDIR=" + scratch.path(), "HOME=" + scratch.path()};

  Process shell(command);
  ASSERT_TRUE(shell.wait_for_output("\n", 4)) << shell.finish();
  const std::string started = shell.output_so_far();
  ::kill(std::stoi(started.substr(started.find("launcher ") + 9)), SIGKILL);
  const Outcome outcome = finish_promptly(shell);
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_EQ(outcome.out, started);
}

INSTANTIATE_TEST_SUITE_P(, MpiJob,
                         testing::Values(Variant{"standard", "shm", false}, Variant{"standard", "tcp", true},
                                         Variant{"mpich", "tcp", false}, Variant{"openmpi", "shm", true}),
                         [](const auto& run) {
                           return run.param.abi + "_" + run.param.link +
                                  (run.param.wrapped ? "_wrapped" : "");
                         });

}  // namespace
}  // namespace weft::test
