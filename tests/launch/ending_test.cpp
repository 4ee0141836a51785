#include <csignal>

#include "launch/jobs.hpp"

namespace weft::test {
namespace {

using testing::Each;
using testing::Truly;

const std::string actor = built("actor");

/// The shell stays, as the actor's parent.
Command wrapped(const std::string& options, const std::string& steps, const std::string& afterwards) {
  return shell_job(options, "exec 2>/dev/null; '" + actor + "' " + steps + "; " + afterwards);
}

TEST(Ending, TheStatusIsTheFirstFailures) {
  EXPECT_TRUE(failed_with(run(job({"-n 3", actor, "1:exit=3 hang"})), 3, "rank 1 exited with status 3"));
}

TEST(Ending, AFailureAfterLeavingLetsTheOthersFinish) {
  const Outcome outcome = run(job({"-n 2", actor, "join exchange leave 1:exit=3 nap=800 print=results"}));
  EXPECT_TRUE(failed_with(outcome, 3, "rank 1 exited with status 3"));
  EXPECT_EQ(outcome.out, "results\n");
}

TEST(Ending, RanksThatIgnoreSigtermAreKilled) {
  const Outcome outcome = run(job({"-n 3", actor, "ignore=15 join pid exchange 2:abort=9 hang"}));
  EXPECT_TRUE(failed_with(outcome, 9, "rank 2 gave up"));
  EXPECT_THAT(pids_in(outcome.out), testing::AllOf(testing::SizeIs(3), Each(Truly(dies))));
}

TEST(Ending, AComplaintAboutARankThatLivesOnIsShownAfterAll) {
  EXPECT_TRUE(
      failed_with(run(job({"-n 2", actor, "join exchange 0:blame=1 hang"})), 1, "rank 0 lost a peer"));
}

TEST(Ending, ADeathInsideAWrapperIsNoticedThoughAForkedChildKeepsItsSocket) {
  const Outcome outcome =
      run(wrapped("-n 2", "join exchange call=MPI_Wait fork 1:raise=9 hang", "sleep 100"));
  // Whether the cause can be learnt once the shell has collected it depends on the kernel's version.
  EXPECT_TRUE(failed_with(outcome, 137, "rank 1 was killed by signal 9 (SIGKILL) in MPI_Wait") ||
              failed_with(outcome, 1, "rank 1 ended in MPI_Wait without calling MPI_Finalize"))
      << outcome;
}

TEST(Ending, AWrapperCannotHideAnExitBeforeFinalize) {
  const Outcome outcome = run(wrapped("-n 2", "join exchange 1:exit=0 hang", "true"));
  EXPECT_TRUE(failed_with(outcome, 1, "rank 1 exited with status 0 without calling MPI_Finalize"));
}

TEST(Ending, ATimeoutSaysWhereTheRanksWere) {
  const Outcome outcome =
      run(job({"--timeout 1.5 -n 3", actor, "join call=MPI_Barrier 2:call=MPI_Recv hang"}));
  EXPECT_TRUE(
      failed_with(outcome, 124, "timed out after 1.5 s, with ranks 0-1 in MPI_Barrier, rank 2 in MPI_Recv"));

  Command by_variable = job({"sleep 100"});
  by_variable.environment = {"MPIEXEC_TIMEOUT=0.1"};
  EXPECT_TRUE(failed_with(run(by_variable), 124, "timed out after 0.1 s"));
}

TEST(Ending, WhatARankLeavesRunningIsKilled) {
  const Outcome outcome = run(shell_job("-n 2", "sleep 100 >/dev/null 2>&1 & echo pid $!"));
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(pids_in(outcome.out), testing::AllOf(testing::SizeIs(2), Each(Truly(dies))));
}

TEST(Ending, KillingTheLauncherKillsRanksWrappersAndTheirChildren) {
  for (const Command& command :
       {job({"-n 2", actor, "join pid pid hang"}), wrapped("-n 2", "leave-group join pid pid hang", "true"),
        shell_job("-n 2", "trap '' TERM HUP; sleep 100 & echo pid $!; echo pid $$; wait")}) {
    Process launcher(command);
    ASSERT_TRUE(launcher.wait_for_output("pid ", 4)) << launcher.finish();
    ::kill(launcher.pid(), SIGKILL);
    EXPECT_THAT(pids_in(launcher.finish().out), Each(Truly(dies)));
  }
}

TEST(Signals, AreForwardedAndTheRanksDecideTheStatus) {
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2}) {
    const std::string text = std::to_string(number);
    Process launcher(job({"-n 2", actor, "join exchange await=" + text, "leave"}));
    ASSERT_TRUE(launcher.wait_for_output("ready", 2));
    ::kill(launcher.pid(), number);
    EXPECT_TRUE(printed(launcher.finish(), {"ready", "ready", "got " + text, "got " + text}));
  }
}

TEST(Signals, AUserSignalReachesTheProgramAndSparesItsWrapper) {
  Process launcher(wrapped("-n 1", "join await=10 leave", "echo wrapper"));
  ASSERT_TRUE(launcher.wait_for_output("ready"));
  ::kill(launcher.pid(), SIGUSR1);
  EXPECT_TRUE(printed(launcher.finish(), {"ready", "got 10", "wrapper"}));
}

TEST(Signals, AnInterruptEndsTheJobWithOneMessage) {
  Process launcher(job({"-n 3", actor, "join pid hang"}));
  ASSERT_TRUE(launcher.wait_for_output("pid ", 3));
  ::kill(launcher.pid(), SIGINT);
  EXPECT_TRUE(failed_with(launcher.finish(), 130, "the job was ended by signal 2 (SIGINT)"));
}

TEST(Signals, ASecondOneKillsRanksThatIgnoreTheFirst) {
  Process launcher(job({actor, "ignore=15 join await=2 hang"}));
  ASSERT_TRUE(launcher.wait_for_output("ready"));
  ::kill(launcher.pid(), SIGINT);
  ASSERT_TRUE(launcher.wait_for_output("got 2"));
  ::kill(launcher.pid(), SIGINT);
  EXPECT_TRUE(failed_with(launcher.finish(), 130, "the job was killed"));
}

TEST(Signals, SuspendingTheLauncherSuspendsTheJob) {
  Process launcher(job({actor, "join pid hang"}));
  ASSERT_TRUE(launcher.wait_for_output("\n"));
  const pid_t rank = pids_in(launcher.output_so_far()).at(0);
  ::kill(launcher.pid(), SIGTSTP);
  EXPECT_TRUE(reaches(rank, "T"));
  ASSERT_TRUE(reaches(launcher.pid(), "T"));
  ::kill(launcher.pid(), SIGCONT);
  EXPECT_TRUE(reaches(rank, "S"));
}

TEST(Signals, NohupIsHeeded) {
  Process launcher({.words = {"nohup", staged("bin/mpiexec"), actor, "join", "await=10", "leave"}});
  ASSERT_TRUE(launcher.wait_for_output("ready"));
  // Two, since the second would end a job whose ranks merely ignored the first.
  for (const int number : {SIGHUP, SIGHUP, SIGUSR1}) {
    ::kill(launcher.pid(), number);
    ::usleep(50'000);
  }
  EXPECT_TRUE(printed(launcher.finish(), {"ready", "got 10"}));
}

TEST(Surviving, ARankThatIsClosingItsLinksIsNeitherGivenUpNorGivesUpOthers) {
  for (const char* complaint : {"0:give-up-on=1", "1:give-up-on=0"}) {
    EXPECT_TRUE(printed(run(job({"-n 2 --survive", built("actor"), "join exchange 1:begin-leaving exchange",
                                 complaint, "exchange leave print=fine"})),
                        {"fine", "fine"}));
  }
}

}  // namespace
}  // namespace weft::test
