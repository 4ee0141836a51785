#include <random>

#include "launch/jobs.hpp"

namespace weft::test {
namespace {

using testing::HasSubstr;

/// $0 is mpiexec.
Outcome shell(const std::string& script) {
  return run({.words = {"sh", "-c", script, staged("bin/mpiexec")}});
}

TEST(Streams, InputReachesRankZeroAndComesBackByteForByte) {
  Command command = job({"-n 3 cat"});
  std::mt19937 random(1);
  for (int i = 0; i < 3'000'000; ++i) command.input += static_cast<char>(random());
  const Outcome outcome = run(command);
  EXPECT_EQ(outcome.status, 0);
  EXPECT_TRUE(outcome.out == command.input);
}

TEST(Streams, InputCanGoToAnotherRankOrStayUnread) {
  EXPECT_TRUE(printed(shell(R"(echo text | "$0" -n 3 --stdin 2 --tag-output cat)"), {"[2] text"}));
  EXPECT_TRUE(
      printed(shell(R"(echo text | { "$0" --stdin none cat; echo then; cat; } | xargs)"), {"then text"}));
}

TEST(Streams, LinesWrittenInPiecesAreNeverTorn) {
  const std::string script =
      R"(for i in $(seq 200); do printf $WEFT_RANK; [ $i = 9 ] && sleep 0.2; printf -- -; echo $WEFT_RANK; done)";
  Words expected;
  for (const char* line : {"0-0", "1-1", "2-2", "3-3"}) expected.insert(expected.end(), 200, line);
  EXPECT_TRUE(printed(run(shell_job("-n 4", script)), expected));
}

TEST(Streams, LinesOfMegabytesAreNeverTorn) {
  const Outcome outcome = run(shell_job("-n 3", R"(head -c 2000000 /dev/zero | tr '\0' $WEFT_RANK; echo)"));
  EXPECT_TRUE(printed(
      outcome, {std::string(2'000'000, '0'), std::string(2'000'000, '1'), std::string(2'000'000, '2')}));
}

TEST(Streams, ErrorsStayApartFromOutputAndBothAreTagged) {
  const Outcome outcome = run(shell_job("-n 2 --tag-output", "echo out; echo error >&2"));
  EXPECT_EQ(sorted_lines(outcome.out), (Words{"[0] out", "[1] out"}));
  EXPECT_EQ(sorted_lines(outcome.err), (Words{"[0] error", "[1] error"}));
}

TEST(Streams, MergedStreamsKeepTheirOrderAndTheMessageGetsItsOwnLine) {
  const Outcome outcome = shell(R"("$0" sh -c 'echo 1; echo 2 >&2; echo 3; printf 4; exit 5' 2>&1)");
  EXPECT_EQ(outcome.out, "1\n2\n3\n4\nweft: rank 0 exited with status 5\n");
}

TEST(Streams, APromptShowsWhileItsRankWaits) {
  Process launcher(shell_job("-n 1", "printf 'Name? '; sleep 100"));
  EXPECT_TRUE(launcher.wait_for_output("Name? "));
}

TEST(Streams, WhatARankPrintedSurvivesItsCrash) {
  EXPECT_EQ(run(job({built("actor"), "print=before join print=after raise=9"})).out, "before\nafter\n");
}

TEST(Streams, AFilterThatOutlivesItsRankIsHeard) {
  EXPECT_TRUE(printed(run(shell_job("-n 1", "{ sleep 0.2; echo late; } &")), {"late"}));
}

TEST(Streams, AReaderThatLeavesEndsTheJob) {
  const Outcome outcome = shell(R"("$0" -n 2 yes | head -n 1)");
  EXPECT_EQ(outcome.out, "y\n");
  EXPECT_TRUE(failed_with(outcome, 0, "SIGPIPE"));
}

TEST(Streams, AReaderThatStallsDoesNotStopTheWatch) {
  const Outcome outcome = shell(R"("$0" --timeout 0.5 sh -c 'echo $$; exec yes' |
                                   { read rank; while [ -e /proc/$rank ]; do sleep 0.05; done; cat >/dev/null; })");
  EXPECT_TRUE(failed_with(outcome, 0, "timed out"));
}

TEST(Streams, LostOutputIsAFailure) {
  EXPECT_TRUE(
      failed_with(shell(R"("$0" echo text >/dev/full)"), 1, "cannot write the job's output: No space"));
}

TEST(Streams, ClosedStreamsDoNoHarm) {
  EXPECT_TRUE(printed(shell(R"("$0" -n 2 sh -c 'cat; echo text' <&- >&- 2>&-)"), {}));
}

TEST(Streams, OnATerminalRanksSeeOneAndTypingReachesRankZero) {
  const std::string line = "'" + staged("bin/mpiexec") +
                           R"(' -n 2 sh -c 'test -t 1 && read word && echo $WEFT_RANK got $word; true')";
  const Outcome outcome = run({.words = {"script", "-qec", line, "/dev/null"}, .input = "hello\n"});
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(outcome.out, testing::AllOf(HasSubstr("0 got hello\r\n"), testing::Not(HasSubstr("1 got"))));
}

TEST(Streams, ARankThatStopsOnTheTerminalIsExplained) {
  const std::string line = "'" + staged("bin/mpiexec") + "' --timeout 1 cat /dev/tty";
  EXPECT_THAT(run({.words = {"script", "-qec", line, "/dev/null"}}).out, HasSubstr("rank 0 has stopped"));
}

}  // namespace
}  // namespace weft::test
