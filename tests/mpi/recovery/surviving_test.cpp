#include "launch/jobs.hpp"

namespace weft::test {
namespace {

using testing::HasSubstr;

Outcome survive(const std::string& options, const std::string& program, const Words& arguments) {
  Words words{PROGRAMS + program};
  words.insert(words.end(), arguments.begin(), arguments.end());
  return run(job({"--survive", options}, words));
}

// Each scene has six ranks, and every survivor that has found all in order says so after MPI_Finalize.
testing::AssertionResult plays(const std::string& scene, int survivors, const std::string& options,
                               const std::string& abi = "standard", const std::string& seed = "0") {
  const Outcome outcome = survive("-n 6 " + options, "survivor_" + abi, {scene, seed});
  if (outcome.status == 0 && lines_of(outcome.out) == Words(survivors, "fine") &&
      (survivors < 6 || outcome.err.empty()))
    return testing::AssertionSuccess();
  return testing::AssertionFailure() << outcome;
}

class Surviving : public testing::TestWithParam<std::string> {};
INSTANTIATE_TEST_SUITE_P(On, Surviving, testing::Values("--links shm", "--links tcp", "--pretend-hosts 2"));

TEST_P(Surviving, ADeathFailsWhatNeedsTheDeadRankUntilItIsAcknowledged) {
  EXPECT_TRUE(plays("acknowledging", 4, GetParam()));
}
TEST_P(Surviving, CommunicatorsWithoutTheDeadRankWorkInFull) {
  EXPECT_TRUE(plays("bystanders", 5, GetParam()));
}
TEST_P(Surviving, ARevocationEndsEveryWaitAndLeavesOtherCommunicatorsAlone) {
  EXPECT_TRUE(plays("revoking", 6, GetParam()));
}
TEST_P(Surviving, AFaultThatOnlySomeRanksKnowOfChangesNoCollective) {
  EXPECT_TRUE(plays("private_trouble", 6, GetParam()));
}
TEST_P(Surviving, ARevocationGetsPastRanksThatAreDeadOrHaveFreedTheCommunicator) {
  EXPECT_TRUE(plays("gaps", 5, GetParam()));
}
TEST_P(Surviving, AnIntercommunicatorAgreesAndShrinks) { EXPECT_TRUE(plays("two_sides", 5, GetParam())); }
TEST_P(Surviving, AWindowWithADeadRankFailsAndCanBeFreed) { EXPECT_TRUE(plays("windows", 5, GetParam())); }

TEST_P(Surviving, AgreementsStayTheSameEverywhereWhileLeadersDie) {
  for (const char* seed : {"1", "2", "3", "4"})
    EXPECT_TRUE(plays("dying_leaders", 3, GetParam(), "standard", seed)) << seed;
}

TEST(Recovery, WorksInTheOtherAbis) {
  for (const char* abi : {"mpich", "openmpi"}) {
    EXPECT_TRUE(plays("acknowledging", 4, "--pretend-hosts 2", abi));
    EXPECT_TRUE(plays("revoking", 6, "--pretend-hosts 2", abi));
  }
}

TEST(Recovery, RevokingAndAgreeingNeedNoOption) {
  EXPECT_TRUE(printed(run(job({"-n 6"}, {PROGRAMS "survivor_standard", "revoking", "0"})), Words(6, "fine")));
}

TEST(TheExampleSolver, LosesRanksShrinksAndFinishesWithTheRightAnswer) {
  const Outcome outcome = survive("-n 5 --pretend-hosts 2", "resilient_solver_standard", {"2", "0"});
  ASSERT_EQ(outcome.status, 0) << outcome;
  ASSERT_THAT(outcome.out, testing::StartsWith("3 ranks finished, "));
  EXPECT_LT(std::stod(outcome.out.substr(outcome.out.find(',') + 1)), 1e-7);
  EXPECT_THAT(outcome.err, testing::AllOf(HasSubstr("rank 2"), HasSubstr("rank 0")));
}

}  // namespace
}  // namespace weft::test
