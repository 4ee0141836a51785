#include <gmock/gmock.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "support/command.hpp"

namespace weft::test {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;
using testing::Not;

constexpr std::string_view sum_of_ranks = R"(
#include <mpi.h>
#include <stdio.h>
int main(void) {
  int rank, sum;
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  if (rank == 0) printf("sum %d\n", sum);
  return MPI_Finalize();
})";

/// Weft as installed under a DESTDIR, and then moved.
class MovedTree : public testing::Test {
 protected:
  void SetUp() override {
    std::string name = fs::canonical(testing::TempDir()) / "weft-XXXXXX";
    ASSERT_NE(::mkdtemp(name.data()), nullptr);
    folder_ = name;
    const Outcome installed = run({.words = {WEFT_CMAKE, "--install", staged(".."), "--prefix", "/opt/weft"},
                                   .environment = {"DESTDIR=" + name}});
    ASSERT_EQ(installed.status, 0) << installed;
    fs::rename(folder_ / "opt/weft", folder_ / "moved here");
  }
  void TearDown() override { fs::remove_all(folder_); }

  [[nodiscard]] std::string moved(std::string_view relative) const {
    return folder_ / "moved here" / relative;
  }

  /// The build folder is still there, so only the loader's own account shows that it is not being used.
  Outcome expect_runs_on(std::string_view library, std::vector<std::string> words) const {
    Outcome outcome =
        run({.words = std::move(words), .environment = {"LD_DEBUG=libs"}, .directory = folder_});
    EXPECT_EQ(outcome.status, 0) << outcome;
    EXPECT_THAT(outcome.err, HasSubstr("calling init: " + moved(library)));
    EXPECT_THAT(outcome.err, Not(HasSubstr(staged(""))));
    return outcome;
  }

  fs::path folder_;
};

TEST_F(MovedTree, CompilesAndRunsAProgram) {
  std::ofstream(folder_ / "sum.c") << sum_of_ranks;
  const Outcome compiled = run({.words = {moved("bin/mpicc"), "sum.c", "-o", "sum"}, .directory = folder_});
  ASSERT_EQ(compiled.status, 0) << compiled;
  EXPECT_EQ(
      expect_runs_on("lib/weft/standard/libmpi_abi.so.1", {moved("bin/mpiexec"), "-n", "3", "./sum"}).out,
      "sum 3\n");
  EXPECT_EQ(expect_runs_on("lib/libmpi_abi.so.1", {"./sum"}).out, "sum 0\n");
}

TEST_F(MovedTree, RunsProgramsThatWereBuiltForOtherLibraries) {
  for (const auto& [program, library] : {std::pair{"NPmpich2", "lib/weft/mpich/libmpich.so.12"},
                                         std::pair{"NPopenmpi", "lib/weft/openmpi/libmpi.so.40"}}) {
    expect_runs_on(library, {moved("bin/weft"), "run", "-n", "2", program, "-i", "-n", "1", "-u", "64"});
  }
}

TEST_F(MovedTree, HasNoLinkThatLeadsOutOfIt) {
  int links = 0;
  for (const auto& entry : fs::recursive_directory_iterator(moved(""))) {
    if (!entry.is_symlink()) continue;
    EXPECT_THAT(fs::canonical(entry).string(), testing::StartsWith(moved("")));
    ++links;
  }
  EXPECT_GT(links, 0);
}

}  // namespace
}  // namespace weft::test
