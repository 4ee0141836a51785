// Debian's parallel HDF5 libraries, unchanged, over Weft's files.

#include <gtest/gtest.h>
#include <unistd.h>

#include "support/command.hpp"

namespace weft::test {
namespace {

class Hdf5 : public testing::TestWithParam<std::string> {
 protected:
  void TearDown() override { ::unlink(file_.c_str()); }

  void expect_all_right(const std::string& action, const std::string& ranks, const std::string& links) const {
    const Outcome outcome = run({.words = {staged("bin/weft"), "run", "-n", ranks, program_, action, file_},
                                 .environment = {"WEFT_LINKS=" + links}});
    EXPECT_EQ(outcome.status, 0) << outcome;
    EXPECT_EQ(outcome.out, "172800 cells are right on " + ranks + " ranks of Weft\n") << outcome;
  }

 private:
  std::string program_ = WEFT_HDF5_MATRIX + GetParam();
  std::string file_ = testing::TempDir() + "weft-" + std::to_string(::getpid()) + ".h5";
};

TEST_P(Hdf5, WritesOnFourRanksAndReadsBackOnThree) {
  for (const char* links : {"shm", "tcp"}) {
    expect_all_right("write", "4", links);
    expect_all_right("read", "3", links);
  }
}

INSTANTIATE_TEST_SUITE_P(, Hdf5, testing::Values("mpich", "openmpi"),
                         [](const auto& mpi) { return mpi.param; });

}  // namespace
}  // namespace weft::test
