#include "launch/jobs.hpp"

namespace weft::test {
namespace {

using testing::HasSubstr;
using testing::Not;

const std::string starter = built("actor");

TEST(Starting, AProgramWithoutMpiRunsOnEveryRankUnderEachName) {
  const std::string host = lines_of(run({.words = {"hostname"}}).out).at(0);
  EXPECT_TRUE(printed(run(job({"-n 4 hostname"})), Words(4, host)));
  for (const char* name : {"bin/mpiexec", "bin/mpirun"}) {
    EXPECT_TRUE(printed(run({.words = {staged(name), "-np", "2", "hostname"}}), Words(2, host)));
  }
}

TEST(Starting, ProgramListsNumberTheirRanksInTurn) {
  const std::string steps = "join exchange place leave";
  EXPECT_TRUE(printed(run(job({"-n 2", starter, steps, ": -n 1", starter, steps})),
                      {"rank 0 of 3, program 0", "rank 1 of 3, program 0", "rank 2 of 3, program 1"}));
}

TEST(Starting, ManyRanksExchangeLargePartsAboveALowDescriptorLimit) {
  const std::string script = R"(ulimit -Sn 64; exec "$0" -n 100 "$1" join exchange=5000 leave)";
  EXPECT_TRUE(printed(run({.words = {"sh", "-c", script, staged("bin/mpiexec"), starter}}), {}));
}

TEST(Starting, AHardDescriptorLimitIsExplained) {
  const Outcome outcome =
      run({.words = {"sh", "-c", R"(ulimit -n 64; exec "$0" -n 100 true)", staged("bin/mpiexec")}});
  EXPECT_TRUE(failed_with(outcome, 2, "the hard limit is 64"));
}

TEST(Starting, RanksShareAKeyThatIsNewForEachJobAndInNoEnvironment) {
  const Outcome first = run(job({"-n 2", starter, "join exchange key 0:system=env leave"}));
  const Outcome second = run(job({"-n 3", starter, "join exchange key leave"}));
  const std::string key = lines_of(second.out).at(0);
  EXPECT_TRUE(printed(second, Words(3, key)));
  EXPECT_THAT(first.out, Not(HasSubstr(key)));

  const Words lines = lines_of(first.out);
  const std::string& first_key = lines.at(0);
  EXPECT_THAT(lines, testing::Contains(HasSubstr(first_key)).Times(2)) << first;
}

TEST(Starting, JobScriptsFindTheirRankUnderEveryLaunchersNames) {
  for (const char* names : {"$WEFT_RANK $WEFT_SIZE $WEFT_LOCAL_RANK $WEFT_LOCAL_SIZE",
                            "$PMI_RANK $PMI_SIZE $MPI_LOCALRANKID $MPI_LOCALNRANKS",
                            "$OMPI_COMM_WORLD_RANK $OMPI_COMM_WORLD_SIZE $OMPI_COMM_WORLD_LOCAL_RANK "
                            "$OMPI_COMM_WORLD_LOCAL_SIZE"}) {
    const std::string script = std::string("echo $WEFT_PRETEND_HOST ") + names;
    EXPECT_TRUE(printed(run(shell_job("-n 2", script)), {"0 2 0 2", "1 2 1 2"}));
    EXPECT_TRUE(
        printed(run(shell_job("-n 5 --pretend-hosts 2", script)),
                {"host0 0 5 0 3", "host0 1 5 1 3", "host0 2 5 2 3", "host1 3 5 0 2", "host1 4 5 1 2"}));
  }
}

TEST(Starting, ARankInheritsNoDescriptorAndNoBlockedSignalOfOurs) {
  const std::string look = "ls /proc/self/fd; grep SigBlk /proc/self/status";
  Words expected = lines_of(run({.words = {"sh", "-c", look}}).out);
  EXPECT_TRUE(printed(run(shell_job("-n 1", look)), expected));
  expected.emplace_back("system gave 0");
  EXPECT_TRUE(printed(run(job({starter, "join"}, {"system=" + look, "leave"})), expected));
}

TEST(Starting, AProgramIsFoundInItsDirectoryOrOnItsPath) {
  const Scratch scratch;
  scratch.write("work/script-without-a-first-line", "pwd; echo $PWD", true);
  const std::string work = scratch.path() + "/work";
  EXPECT_TRUE(printed(run(job({"-wdir", work, "script-without-a-first-line"})), {work, work}));

  Command from_above = job({"-wdir work work/script-without-a-first-line"});
  from_above.directory = scratch.path();
  EXPECT_TRUE(printed(run(from_above), {work, work}));
  EXPECT_TRUE(printed(run(job({"-wdir / --path", work, "script-without-a-first-line"})), {"/", "/"}));
}

TEST(Starting, WhatCannotRunIsExplainedOnceAndNothingStarts) {
  const Scratch scratch;
  const Outcome missing = run(job({"-n 2 echo started : -n 3 no-such-program"}));
  EXPECT_TRUE(failed_with(missing, 127, "'no-such-program': it is neither on PATH"));
  EXPECT_EQ(missing.out, "");
  EXPECT_TRUE(failed_with(run(job({"-n 3", scratch.write("text", "")})), 126, "is not executable"));
  EXPECT_TRUE(failed_with(run(job({"-n 3", scratch.path()})), 126, "is a directory"));
  EXPECT_TRUE(failed_with(run(job({"-wdir /no/such/folder true"})), 2, "cannot work in '/no/such/folder'"));
  EXPECT_TRUE(failed_with(run(job({"sleep 100 : -n 3", scratch.write("script", "#!/no/such/shell\n", true)})),
                          126, "interpreter"));
}

TEST(Starting, ABadSettingStopsTheJobWithTheChoices) {
  const Outcome outcome = run(job({"-n 3 --links shm,smoke echo started"}));
  EXPECT_TRUE(failed_with(outcome, 2, "WEFT_LINKS=shm,smoke: 'smoke' is not one of: shm, verbs, tcp"));
  EXPECT_EQ(outcome.out, "");
}

TEST(Starting, AMisspeltSettingIsReportedOnceWhoeverSetIt) {
  const std::string weft = staged("bin/weft");
  const std::string warning = "WEFT_LINK is not a setting and has no effect. Did you mean WEFT_LINKS?";
  EXPECT_TRUE(
      failed_with(run(job({"-x WEFT_LINK=tcp -n 2", weft, "info : -n 2", weft, "info"})), 0, warning));
  EXPECT_TRUE(failed_with(run(job({"-n 3 env WEFT_LINK=tcp", weft, "info"})), 0, warning));
}

TEST(Starting, AWrapperMayRunSeveralProgramsInTurn) {
  const std::string program = "'" + starter + "' join exchange 1:place leave; ";
  EXPECT_TRUE(printed(run(shell_job("-n 3", program + program + "exec " + program)),
                      Words(3, "rank 1 of 3, program 0")));
}

TEST(Starting, AProgramThatARankStartsIsAJobOfOne) {
  const std::string inner = "1:system='" + starter + "' join exchange place leave";
  EXPECT_TRUE(
      printed(run(job({"-n 2", starter, "join exchange"}, {inner, "leave", inner})),
              {"rank 0 of 1, program 0", "system gave 0", "rank 0 of 1, program 0", "system gave 0"}));
}

TEST(Starting, ARankThatTheJobLacksIsTurnedAway) {
  const Outcome outcome = run(job({"env WEFT_RANK=5", starter, "join"}));
  EXPECT_EQ(outcome.status, 70);
  EXPECT_THAT(outcome.err, HasSubstr("WEFT_RANK=5, but the job has 1 ranks"));
}

}  // namespace
}  // namespace weft::test
