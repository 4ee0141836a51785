#include <gmock/gmock.h>

#include "bootstrap/job.hpp"

namespace weft::bootstrap {
namespace {

using testing::AllOf;
using testing::HasSubstr;

Result<std::unique_ptr<Job>> join_with(std::vector<const char*> environment) {
  environment.push_back(nullptr);
  return join(environment.data());
}

TEST(Join, WithoutALauncherAProcessIsAJobOfOneWithAKeyOfItsOwn) {
  const auto job = join_with({"WEFT_JOB="}).value();
  EXPECT_EQ(job->place().rank, 0);
  EXPECT_EQ(job->place().size, 1);
  EXPECT_NE(job->place().key, join_with({}).value()->place().key);
  const Blob address(5, std::byte{9});
  EXPECT_EQ(job->exchange(address).value(), std::vector<Blob>(1, address));
}

TEST(Join, AJobOfOneShowsItsOwnAbort) {
  EXPECT_EXIT(join_with({}).value()->end_job({3, "gave up"}), testing::ExitedWithCode(3),
              "weft: rank 0 gave up");
}

TEST(Join, OneOfSeveralUnderAnotherLauncherIsRefused) {
  for (const char* trace :
       {"PMI_SIZE=4", "PMI_RANK=1", "PMIX_RANK=3", "OMPI_COMM_WORLD_SIZE=2", "SLURM_STEP_NUM_TASKS=8"}) {
    const auto job = join_with({trace});
    ASSERT_FALSE(job) << trace;
    EXPECT_THAT(job.error().message, AllOf(HasSubstr(trace), HasSubstr("weft run")));
  }
}

TEST(Join, TheOnlyProcessUnderAnotherLauncherRunsAlone) {
  EXPECT_TRUE(join_with({"PMI_SIZE=1", "PMI_RANK=0", "PMIX_RANK=0", "OMPI_COMM_WORLD_SIZE=1"}));
  EXPECT_TRUE(join_with({"SLURM_NTASKS=8"})) << "a batch script's own process is not one of the tasks";
}

TEST(Join, AStaleOrDamagedEnvironmentIsExplained) {
  EXPECT_THAT(join_with({"WEFT_JOB=weft-job-gone", "WEFT_RANK=0"}).error().message, HasSubstr("has ended"));
  EXPECT_THAT(join_with({"WEFT_JOB=weft-job-gone", "WEFT_RANK=two"}).error().message,
              HasSubstr("WEFT_RANK='two'"));
}

}  // namespace
}  // namespace weft::bootstrap
