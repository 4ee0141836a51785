#include <gmock/gmock.h>

#include "support/command.hpp"

namespace weft::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::UnorderedElementsAre;

Outcome live(const std::string& name, int ranks = 1, const std::string& links = "shm,tcp") {
  return run(
      {.words = {staged("bin/weft"), "run", "--links", links, "-n", std::to_string(ranks), LIFETIMES, name}});
}

TEST(Lifetimes, AProgramCanAskForItsPhaseWithNoLauncher) {
  const Outcome outcome = run({.words = {LIFETIMES, "phases"}});
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(lines_of(outcome.out), ElementsAre("initialized 0, finalized 0", "initialized 1, finalized 0",
                                                 "initialized 1, finalized 1"));
}

TEST(Lifetimes, AFatalErrorEndsTheJobWithOneMessage) {
  const Outcome outcome = live("wrong_argument", 3);
  EXPECT_EQ(outcome.status, 6) << outcome;
  EXPECT_THAT(lines_of(outcome.err),
              ElementsAre(AllOf(HasSubstr("rank 1"), HasSubstr("failed in MPI_Send: dest is 7, but "),
                                HasSubstr("(MPI_ERR_RANK)"))));
}

TEST(Lifetimes, AProgramsOwnFatalErrorShowsItsString) {
  const Outcome outcome = live("own_error");
  EXPECT_EQ(outcome.status, 1) << outcome;
  EXPECT_THAT(outcome.err, HasSubstr("the thread broke"));
}

TEST(Lifetimes, ACallOutsideInitAndFinalizeSaysSo) {
  const Outcome early = live("call_too_early");
  EXPECT_NE(early.status, 0);
  EXPECT_THAT(early.err, AllOf(HasSubstr("MPI_Comm_rank"), HasSubstr("MPI_Init")));
  const Outcome late = live("call_too_late");
  EXPECT_NE(late.status, 0);
  EXPECT_THAT(late.err, AllOf(HasSubstr("MPI_Barrier"), HasSubstr("MPI_Finalize")));
}

TEST(Lifetimes, TheInitialErrorHandlerHoldsBeforeDuringAndAfterMpi) {
  const auto live_with = [](const std::string& handler) {
    return run(
        {.words = {staged("bin/mpiexec"), "-initial-errhandler", handler, LIFETIMES, "errors_at_all_times"}});
  };
  EXPECT_THAT(lines_of(live_with("mpi_errors_return").out), ElementsAre("returned", "returned", "returned"));
  EXPECT_THAT(live_with("mpi_errors_abort").err, HasSubstr("before MPI_Init"));
  EXPECT_THAT(live_with("shrug").err, HasSubstr("'shrug' is not one of: mpi_errors_are_fatal"));
}

TEST(Lifetimes, AnErrorWithNoObjectGoesToWorldUntilSelfHasAHandler) {
  const Outcome outcome = live("stray_errors");
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(lines_of(outcome.out), ElementsAre("world", "self"));
}

TEST(Lifetimes, FinalizeTakesNoNoticeOfABroadcastThatNobodyReceived) {
  const Outcome outcome = live("unheard_broadcast", 3);
  EXPECT_EQ(outcome.status, 0) << outcome;
}

TEST(Lifetimes, BufferedSendsThatOnlyAwaitAConnectionDoNotFillTheBuffer) {
  for (const char* link : {"shm", "tcp"}) {
    const Outcome outcome = live("tight_buffer", 5, link);
    EXPECT_EQ(outcome.status, 0) << outcome;
    EXPECT_THAT(lines_of(outcome.out), UnorderedElementsAre("1", "2", "3", "4"));
  }
}

TEST(Lifetimes, AWildBufferIsBlamedOnItsOwnRankOverEveryLink) {
  for (const char* link : {"shm", "tcp"}) {
    EXPECT_THAT(lines_of(live("wild_source", 2, link).err),
                ElementsAre(HasSubstr("rank 0 was killed by signal 11")));
    EXPECT_THAT(lines_of(live("wild_destination", 2, link).err),
                ElementsAre(HasSubstr("rank 1 was killed by signal 11")));
  }
}

TEST(Lifetimes, AJobRunsUnderAStackLimitThatIsMoreThanCanBeMapped) {
  const std::string script = R"(ulimit -s 8000000 && ulimit -v 4000000 && exec "$0" -n 2 "$1" phases)";
  const Outcome outcome = run({.words = {"sh", "-c", script, staged("bin/mpiexec"), LIFETIMES}});
  EXPECT_EQ(outcome.status, 0) << outcome;
}

TEST(Lifetimes, FinalizeDeletesAttributesWhileMpiStillWorksEvenAtExit) {
  const Outcome outcome = live("farewells_at_exit", 3);
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(lines_of(outcome.out), ElementsAre("newer on 3 ranks", "older on 3 ranks", "world on 3 ranks"));
}

}  // namespace
}  // namespace weft::test
