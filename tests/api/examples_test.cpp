// The examples as users run them, and as users build them.

#include <gmock/gmock.h>

#include <cstdlib>
#include <filesystem>

#include "support/command.hpp"

namespace weft::test {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

std::string output_of(std::vector<std::string> words, std::vector<std::string> environment = {}) {
  const Outcome outcome =
      run({.words = std::move(words), .environment = std::move(environment), .limit = 150s});
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_EQ(outcome.err, "");
  return outcome.out;
}

class Examples : public testing::TestWithParam<std::string> {
 protected:
  static std::string job_of(int ranks, const std::string& example) {
    const bool is_mixed = GetParam() == "mixed";
    return output_of({staged("bin/weft"), "run", "-n", std::to_string(ranks),
                      is_mixed ? "--pretend-hosts" : "--links", is_mixed ? "2" : GetParam(),
                      EXAMPLES "/" + example});
  }
};

TEST_P(Examples, PingPongCountsEveryHit) {
  EXPECT_THAT(job_of(2, "ping_pong"),
              HasSubstr(GetParam() == "shm" ? "20000 hits over shm" : "20000 hits over tcp"));
}

TEST_P(Examples, TheSharedCounterGivesEachPieceOutOnce) {
  EXPECT_EQ(job_of(8, "shared_counter"), "10000 of 10000 pieces were done exactly once\n");
}

TEST_P(Examples, TheHashTableFindsEveryKeyFromEveryRank) {
  EXPECT_THAT(
      lines_of(job_of(3, "hash_table")),
      testing::UnorderedElementsAre("rank 0 found 1500 of 1500 squares", "rank 1 found 1500 of 1500 squares",
                                    "rank 2 found 1500 of 1500 squares"));
}

INSTANTIATE_TEST_SUITE_P(, Examples, testing::Values("shm", "tcp", "mixed"),
                         [](const auto& run) { return run.param; });

TEST(AFailingExample, EndsItsJobWithItsOwnWords) {
  const Outcome outcome =
      run({.words = {staged("bin/weft"), "run", "-n", "3", std::string(EXAMPLES) + "/ping_pong"}});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("ping_pong: this takes two ranks"));
}

TEST(Library, ExportsOnlyItsAbi) {
  const auto symbols = lines_of(output_of({"nm", "-D", "--defined-only", "-j", staged("lib/libweft.so.1")}));
  EXPECT_THAT(symbols, testing::Contains("weft_join@@WEFT_1"));
  EXPECT_THAT(symbols, testing::Each(testing::MatchesRegex("(weft_[a-z_]+@@)?WEFT_1")));
}

class Building : public testing::Test {
 protected:
  Building() { EXPECT_NE(::mkdtemp(folder.data()), nullptr); }
  ~Building() override { std::filesystem::remove_all(folder); }

  void expect_a_working_hash_table() const {
    EXPECT_EQ(output_of({folder + "/hash_table"}, {"LD_LIBRARY_PATH"}), "rank 0 found 500 of 500 squares\n");
  }

  std::string folder = testing::TempDir() + "weft-example-XXXXXX";
};

TEST_F(Building, WithPkgConfigGivesNoWarning) {
  output_of(
      {"sh", "-c",
       R"("$0" -std=c++20 -Wall -Wextra -Wpedantic -Wconversion -Wshadow "$1" -o "$2" $(pkg-config --cflags --libs weft))",
       COMPILER, std::string(EXAMPLE_SOURCES) + "/hash_table.cpp", folder + "/hash_table"},
      {"PKG_CONFIG_PATH=" + staged("lib/pkgconfig")});
  expect_a_working_hash_table();
}

TEST_F(Building, WithCMakeFindsThePackage) {
  output_of({CMAKE, "-G", "Ninja", "-S", EXAMPLE_SOURCES, "-B", folder, "-DCMAKE_PREFIX_PATH=" + staged("")});
  output_of({CMAKE, "--build", folder, "--target", "hash_table"});
  expect_a_working_hash_table();
}

}  // namespace
}  // namespace weft::test
