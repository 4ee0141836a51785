// Limits under a real cap on memory. Those of the other rows in docs/security.md are tested with their parts.

#include <gmock/gmock.h>

#include "api/user.hpp"
#include "support/command.hpp"
#include "support/memory_cap.hpp"

namespace weft::test {
namespace {

using testing::Each;
using testing::HasSubstr;
using testing::SizeIs;

TEST(Exhaustion, RefusesEachKindOfNewObjectUntilSomeAreFreed) {
  const Outcome outcome = run({.words = {GLUTTON, "hoard"}});
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(lines_of(outcome.out), AllOf(SizeIs(4), Each(HasSubstr("out of memory"))));
}

TEST(Exhaustion, ByMessagesThatNobodyReceivesEndsTheirSendersConnection) {
  for (const std::string links : {"shm", "tcp"}) {
    const Outcome outcome = run({.words = {staged("bin/weft"), "run", "-n", "2", GLUTTON, "flood"},
                                 .environment = {"WEFT_LINKS=" + links}});
    EXPECT_THAT(outcome.out,
                HasSubstr("MPI_Recv: rank 1 has failed: there is no memory left for its messages"))
        << outcome;
    EXPECT_THAT(outcome.err, HasSubstr("failed in MPI_Finalize"));
  }
}

TEST(Limits, OfAJobsSizeAreHeldBeforeAnythingStarts) {
  const User user;
  const std::string hosts = user.home + "/hosts";
  std::ofstream(hosts) << "here slots=1000001\n";
  const auto expect_refusal = [](std::vector<std::string> words, const std::string& saying,
                                 std::vector<std::string> environment = {}) {
    words.insert(words.begin(), {staged("bin/weft"), "run"});
    words.emplace_back("true");
    const MemoryCap cap(128);
    const Outcome outcome = run({.words = std::move(words), .environment = std::move(environment)});
    EXPECT_EQ(outcome.status, 2) << outcome;
    EXPECT_THAT(outcome.err, HasSubstr(saying));
  };
  expect_refusal({"-n", "1000001"}, "from 1 to 1000000");
  expect_refusal({"-n", "1000000", "true", ":"}, "1000001 ranks are too many");
  expect_refusal({"--hostfile", hosts}, "line 1: '1000001' is not a number of ranks");
  expect_refusal({"--hostfile", "/dev/zero"}, "more than 16 MiB");
  expect_refusal({"--hosts", "here:600000,here:400001"}, "here has more than 1000000 slots in all");
  expect_refusal({"--hostfile", "/proc/self/mem"}, "cannot read it: Input/output error");
  expect_refusal({}, "names more than 1000000 hosts",
                 {"SLURM_JOB_ID=1", "SLURM_JOB_NODELIST=a[1-600000],b[1-600000]"});
}

TEST(Limits, OneRegionTooManyIsRefusedUntilAnotherGoes) {
  const User user;
  const Endpoint endpoint = Endpoint::open().value();
  int word = 0;
  std::vector<Region> regions;
  regions.reserve(1 << 20);
  while (regions.size() < 1 << 20) regions.push_back(endpoint.expose(word).value());
  const MemoryCap cap(1);
  EXPECT_TRUE(fails(endpoint.expose(word), Errc::no_memory, "too many regions"));
  regions.pop_back();
  EXPECT_TRUE(endpoint.expose(word));
}

}  // namespace
}  // namespace weft::test
