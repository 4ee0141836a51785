// Debian's own binaries, built for MPICH or Open MPI, run unchanged.

#include <gmock/gmock.h>

#include <algorithm>

#include "support/command.hpp"

namespace weft::test {
namespace {

using testing::Contains;
using testing::ContainsRegex;
using testing::Each;
using testing::EndsWith;
using testing::HasSubstr;
using testing::SizeIs;

std::vector<std::string> lines_with(std::string_view part, std::string_view text) {
  auto lines = lines_of(text);
  std::erase_if(lines, [&](const std::string& line) { return line.find(part) == std::string::npos; });
  return lines;
}

class DebianProgram : public testing::TestWithParam<std::string> {
 protected:
  /// On two ranks. Only Weft names its connections, so these also prove that the program ran on Weft.
  static Outcome run_over_link(std::vector<std::string> words) {
    words.insert(words.begin(), {staged("bin/weft"), "run", "-n", "2"});
    Outcome outcome = run({.words = words,
                           .environment = {"WEFT_LOG=info", "WEFT_LINKS=" + GetParam(), "OMP_NUM_THREADS=1"},
                           .limit = std::chrono::seconds(100)});
    EXPECT_EQ(outcome.status, 0) << outcome;

    auto connections = lines_with("connected to peer", outcome.err);
    std::erase_if(connections, [](const std::string& line) { return line.ends_with("over self"); });
    EXPECT_THAT(connections, SizeIs(2)) << outcome;
    EXPECT_THAT(connections, Each(EndsWith("over " + GetParam())));
    return outcome;
  }

  static void expect_netpipe_finds_its_data_intact(const std::string& program) {
    const Outcome outcome = run_over_link({program, "-i", "-n", "5", "-u", "4194304", "-o", "/dev/null"});
    const auto passed = lines_with("Integrity check passed", outcome.err);
    EXPECT_THAT(passed, SizeIs(40)) << outcome;
    EXPECT_THAT(passed, Contains(HasSubstr(" 3145729 bytes")));
  }
};

TEST_P(DebianProgram, LammpsMeltEndsAtTheKnownTemperatureAndEnergy) {
  const Outcome outcome =
      run_over_link({"lmp", "-in", "/usr/share/lammps/examples/melt/in.melt", "-log", "none"});
  // Step, temperature, pair energy, molecular energy, total energy.
  EXPECT_THAT(outcome.out, ContainsRegex(" 250 +1\\.6645597 +[-.0-9]+ +0 +-2\\.2812174 "));
  EXPECT_THAT(outcome.out, HasSubstr("on 2 procs for 250 steps"));
}

TEST_P(DebianProgram, NetpipeForMpichFindsItsDataIntact) { expect_netpipe_finds_its_data_intact("NPmpich2"); }

TEST_P(DebianProgram, NetpipeForOpenMpiFindsItsDataIntact) {
  expect_netpipe_finds_its_data_intact("NPopenmpi");
}

INSTANTIATE_TEST_SUITE_P(, DebianProgram, testing::Values("shm", "tcp"),
                         [](const auto& link) { return link.param; });

}  // namespace
}  // namespace weft::test
