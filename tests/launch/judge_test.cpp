#include "launch/judge.hpp"

#include <gmock/gmock.h>

#include <csignal>

namespace weft::launch {
namespace {

constexpr Ending success{Ending::How::exited, 0};
constexpr Ending exit_3{Ending::How::exited, 3};
constexpr Ending killed{Ending::How::killed, SIGKILL};
constexpr Ending terminated{Ending::How::killed, SIGTERM};

class Judging : public testing::Test, public Clock {
 protected:
  [[nodiscard]] Instant now() const noexcept override { return {}; }
  void join_all(bool wrapped = false) {
    for (int rank = 0; rank < 3; ++rank) judge.joined(rank, wrapped);
  }
  void expect(int status, const std::string& message, std::optional<Duration> ends_in) {
    EXPECT_EQ(judge.verdict().status, status);
    EXPECT_EQ(judge.verdict().message, message);
    EXPECT_EQ(judge.deadline(), ends_in ? std::optional(now() + *ends_in) : std::nullopt);
  }

  Judge judge{3, *this};
};

TEST_F(Judging, TheFirstFailureSticks) {
  join_all();
  judge.child_ended(1, killed, "MPI_Recv");
  judge.child_ended(0, exit_3, "");
  judge.aborted(2, {7, "gave up"});
  expect(137, "rank 1 was killed by signal 9 (SIGKILL) in MPI_Recv", Judge::last_words);
}

TEST_F(Judging, ADeathOutranksTheComplaintsThatItCaused) {
  join_all();
  judge.aborted(0, {1, "lost rank 1", 1});
  judge.child_ended(0, {Ending::How::exited, 1}, "");
  judge.aborted(1, {1, "lost rank 2", 2});
  expect(1, "rank 0 lost rank 1", Judge::wait_for_cause);
  judge.child_ended(2, killed, "");
  expect(137, "rank 2 was killed by signal 9 (SIGKILL)", Judge::last_words);
}

TEST_F(Judging, AWrapperFillsInWhatTheKernelDidNotTell) {
  join_all(true);
  judge.wrapped_process_ended(2, {}, "");
  expect(1, "rank 2 ended without calling MPI_Finalize", Judge::wait_for_cause);
  judge.child_ended(2, exit_3, "");
  expect(3, "rank 2 exited with status 3 without calling MPI_Finalize", Judge::last_words);
}

TEST_F(Judging, AWrapperMayLeaveItsProgramRunning) {
  join_all(true);
  judge.child_ended(0, success, "");
  judge.left(0);
  judge.wrapped_process_ended(0, success, "");
  expect(0, "", std::nullopt);
}

TEST_F(Judging, AnExitWithoutInitFailsOnlyOnceAnotherRankCallsIt) {
  judge.child_ended(1, success, "");
  expect(0, "", std::nullopt);
  judge.joined(0, false);
  expect(1, "rank 1 exited with status 0 without calling MPI_Init, which other ranks have called",
         Judge::last_words);
}

TEST_F(Judging, ARankThatSkipsItsWrappersSecondProgramIsNamed) {
  join_all(true);
  for (int rank = 0; rank < 3; ++rank) {
    judge.left(rank);
    judge.wrapped_process_ended(rank, success, "");
  }
  judge.joined(0, true);
  judge.child_ended(2, success, "");
  expect(1, "rank 2 exited with status 0 without calling MPI_Init again, which other ranks have called",
         Judge::last_words);
}

TEST_F(Judging, AFailureAfterFinalizeLetsTheOthersFinishButExplainsNoLaterEnd) {
  join_all();
  judge.left(1);
  judge.child_ended(1, exit_3, "");
  expect(3, "rank 1 exited with status 3", std::nullopt);
  judge.condemn({124, "the job timed out"});
  expect(3, "rank 1 exited with status 3; then the job timed out", Duration::zero());
}

TEST_F(Judging, WithoutMpiTheOthersGetAMomentToSayWhy) {
  judge.child_ended(1, exit_3, "");
  expect(3, "rank 1 exited with status 3", Judge::wait_for_others);
}

TEST_F(Judging, RanksKeepTheirTimeAfterASignalUntilASecondOne) {
  join_all();
  judge.interrupted(SIGTERM);
  judge.child_ended(0, terminated, "");
  expect(143, "the job was ended by signal 15 (SIGTERM)", Judge::wait_after_signal);
  judge.interrupted(SIGTERM);
  EXPECT_EQ(judge.deadline(), now());
}

TEST_F(Judging, NobodyIsBlamedForWhatTheLauncherDoes) {
  join_all();
  judge.aborted(0, {1, "lost rank 1", 1});
  judge.close();
  judge.child_ended(1, terminated, "");
  EXPECT_EQ(judge.verdict().message, "rank 0 lost rank 1");
}

}  // namespace
}  // namespace weft::launch
