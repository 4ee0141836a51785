#include <csignal>
#include <cstring>

#include "launch/jobs.hpp"

namespace weft::test {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::HasSubstr;
using testing::StartsWith;

class ALockHolderThatIsKilled : public testing::TestWithParam<std::tuple<const char*, const char*>> {};

INSTANTIATE_TEST_SUITE_P(On, ALockHolderThatIsKilled,
                         testing::Combine(testing::Values("--links shm", "--links tcp", "--pretend-hosts 2"),
                                          testing::Values("created", "allocated")));

// The launcher is stopped meanwhile, so that it cannot end the job before the waiters have had their say.
TEST_P(ALockHolderThatIsKilled, GivesEveryWaiterAnError) {
  const auto [layout, flavor] = GetParam();
  Process launcher(job({"-n 4", layout}, {LOCK_HOLDER, flavor}));
  ASSERT_TRUE(launcher.wait_for_output("pid ", 3) && launcher.wait_for_output("holder "));
  const std::string output = launcher.output_so_far();
  const std::vector<pid_t> waiters = pids_in(output);
  for (const pid_t waiter : waiters) ASSERT_TRUE(reaches(waiter, "S"));

  ::kill(launcher.pid(), SIGSTOP);
  ASSERT_TRUE(reaches(launcher.pid(), "T"));
  ::kill(std::stoi(output.substr(output.find("holder ") + std::strlen("holder "))), SIGKILL);
  for (const pid_t waiter : waiters) EXPECT_TRUE(reaches(waiter, "T"));
  ::kill(launcher.pid(), SIGCONT);

  const Outcome outcome = launcher.finish();
  EXPECT_THAT(lines_of(outcome.out), Contains(AllOf(StartsWith("aborted: "), HasSubstr("MPI_Win_lock"),
                                                    HasSubstr("rank 1 has failed")))
                                         .Times(3));
  EXPECT_TRUE(failed_with(outcome, 128 + SIGKILL, "rank 1"));
}

TEST_P(ALockHolderThatIsKilled, IsReportedToWaitersThatNeverTalkedToIt) {
  const auto [layout, flavor] = GetParam();
  constexpr int waiters = 11;
  Process launcher(job({"-n 12", layout}, {LOCK_HOLDER, flavor, "afar"}));
  ASSERT_TRUE(launcher.wait_for_output("pid ", waiters) && launcher.wait_for_output("holder "));
  const std::string output = launcher.output_so_far();
  for (const pid_t waiter : pids_in(output)) ASSERT_TRUE(reaches(waiter, "S"));
  ::kill(std::stoi(output.substr(output.find("holder ") + std::strlen("holder "))), SIGKILL);

  const Outcome outcome = launcher.finish();
  EXPECT_THAT(lines_of(outcome.out),
              Contains(AllOf(StartsWith("aborted: "), HasSubstr("rank 1 has failed"))).Times(waiters));
  EXPECT_TRUE(failed_with(outcome, 128 + SIGKILL, "rank 1"));
}

}  // namespace
}  // namespace weft::test
