#include <gmock/gmock.h>

#include "support/command.hpp"

namespace weft::test {
namespace {

using Lines = std::vector<std::string>;

Outcome live(const std::string& steps, int ranks, const std::string& links = "shm") {
  return run({.words = {"sh", "-c", R"(exec "$0" run --links "$1" -n "$2" "$3" )" + steps, staged("bin/weft"),
                        links, std::to_string(ranks), SESSIONS}});
}

void expect_life(const std::string& steps, int ranks, const Lines& printed) {
  for (const char* link : {"shm", "tcp"}) {
    const Outcome outcome = live(steps, ranks, link);
    EXPECT_EQ(outcome.status, 0) << steps << outcome;
    EXPECT_EQ(outcome.err, "") << steps;
    EXPECT_THAT(lines_of(outcome.out), testing::ElementsAreArray(printed)) << steps;
  }
}

TEST(Sessions, TheyWorkWithoutBeforeAcrossAndAfterTheWorld) {
  for (const char* steps : {
           "open count close open count close",
           "open count close init finalize open count close",
           "open init count finalize count close",
           "init finalize open count close open count close",
           "init open_on_rank_0 finalize open count count close",
           "close_at_exit open count count",
       }) {
    expect_life(steps, 3, Lines(2, "3 ranks"));
  }
}

TEST(Sessions, ThreadsOpenAndCloseTheirOwn) { expect_life("threads", 3, Lines(6, "3 ranks")); }

TEST(Sessions, TheyLeaveTheWorldsPhaseAlone) {
  expect_life("open phase init phase finalize phase close", 1, {"phase 00", "phase 10", "phase 11"});
}

TEST(Sessions, OneTellsItsHintsAndProcessSets) {
  expect_life("describe close", 1,
              {"MPI_THREAD_FUNNELED", "mpi,system,mpi:alloc_mem", "mpi://WORLD 1", "mpi://SELF 1"});
  EXPECT_THAT(live("describe close", 2).out, testing::HasSubstr("mpi://WORLD 2"));
}

TEST(Sessions, ErrorsGoToItsHandlerFromTheFirstCallOn) {
  expect_life("mistakes close", 1, {"error 33", "error 13"});
}

TEST(Sessions, SendsThatAreUnderWayOutliveTheirSession) {
  expect_life("open parting_messages close", 2, {"1", "2", "3"});
}

TEST(Sessions, ExitingWithOneOpenEndsTheJob) {
  const Outcome outcome = live("open", 2);
  EXPECT_NE(outcome.status, 0);
  EXPECT_THAT(outcome.err, testing::HasSubstr("without calling MPI_Finalize"));
}

}  // namespace
}  // namespace weft::test
