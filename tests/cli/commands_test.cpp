#include <nlohmann/json.hpp>

#include "base/settings.hpp"
#include "cli/bench/pattern.hpp"
#include "launch/jobs.hpp"

namespace weft::test {
namespace {

using nlohmann::json;
using testing::AllOf;
using testing::HasSubstr;

Outcome command(const std::string& name, Words arguments, const Words& environment = {}) {
  arguments.insert(arguments.begin(), staged("bin/" + name));
  Words changes{"MPICH_CC", "MPICH_CXX", "OMPI_CC", "OMPI_CXX"};
  changes.insert(changes.end(), environment.begin(), environment.end());
  return run({.words = arguments, .environment = changes});
}

TEST(Weft, TellsItsVersionAndItsCommands) {
  for (const char* name : {"weft", "mpiexec"})
    EXPECT_TRUE(printed(command(name, {"--version"}), {"Weft " WEFT_VERSION}));
  EXPECT_THAT(command("weft", {"--help"}).out,
              AllOf(HasSubstr("run"), HasSubstr("info"), HasSubstr("bench")));
  EXPECT_THAT(command("weft", {"run", "--help"}).out, HasSubstr("--bind-to PART"));
  EXPECT_TRUE(failed_with(command("weft", {"walk"}), 2, "'walk' is not one of: run, info, bench"));
  EXPECT_TRUE(failed_with(command("weft", {"info", "--xml"}), 2, "--xml"));
}

TEST(Info, AsAJobShowsTheLinkToEachPeerWithItsReason) {
  const std::string weft = staged("bin/weft");
  const Outcome mixed = run(job({"-n 4 --links shm,tcp --pretend-hosts 2", weft, "info --peers"}));
  EXPECT_EQ(mixed.status, 0) << mixed;
  EXPECT_THAT(mixed.out, AllOf(HasSubstr("to rank 1: shm\n"), HasSubstr("to ranks 2-3: tcp (shm: ")));

  const Outcome apart = run(job({"-n 2 --links shm --pretend-hosts 2", weft, "info --peers"}));
  EXPECT_EQ(apart.status, 1) << apart;
  EXPECT_THAT(apart.out, HasSubstr("to rank 1: none: "));
  EXPECT_TRUE(failed_with(command("weft", {"info", "--peers"}), 2, "--peers needs a job"));
}

TEST(Info, ListsTheAllowedLinksAndEverySetting) {
  const Outcome text = command("weft", {"info"});
  for (const Setting& setting : all_settings())
    EXPECT_THAT(text.out, AllOf(HasSubstr(std::string(setting.name)), HasSubstr(std::string(setting.help))));

  const json facts = json::parse(command("weft", {"info", "--json"}, {"WEFT_LINKS=tcp"}).out);
  ASSERT_EQ(facts["links"].size(), 2);
  EXPECT_EQ(facts["links"][1]["name"], "tcp");
  EXPECT_EQ(facts["links"][1]["shares_memory"], false);
  EXPECT_EQ(facts["settings"][0]["value"], "tcp");
  EXPECT_EQ(facts["settings"][0]["default"], "shm,proxy,verbs,tcp");
  EXPECT_TRUE(
      failed_with(command("weft", {"info"}, {"WEFT_LOG=loud"}), 2, "not one of: error, warning, info"));
}

TEST(Bench, StartsItsOwnJobOnEitherLink) {
  for (const char* link : {"shm", "tcp"}) {
    const Outcome outcome =
        command("weft", {"bench", "--json", "--links", link, "--sizes", "0,1,5K,5M", "--time", "1"});
    ASSERT_EQ(outcome.status, 0) << outcome;
    const json report = json::parse(outcome.out);
    EXPECT_EQ(report["link"], link);
    ASSERT_EQ(report["results"].size(), 4);
    const json& row = report["results"][2];
    EXPECT_EQ(row["bytes"], 5120);
    for (const char* time : {"latency_us", "put_us", "get_us"}) EXPECT_GT(row.at(time), 0);
    for (const char* time : {"fetch_add_us", "compare_swap_us"}) EXPECT_GT(report.at("atomics").at(time), 0);
    EXPECT_DOUBLE_EQ(row["bandwidth_mb_per_s"], row["messages_per_s"].get<double>() * 5120 / 1e6);
  }
}

TEST(Bench, JoinsAJobOfTwo) {
  const std::string weft = staged("bin/weft");
  EXPECT_THAT(run(job({"-n 2 --pretend-hosts 2", weft, "bench --sizes 8 --time 1"})).out,
              AllOf(HasSubstr("link tcp"), HasSubstr("latency"), HasSubstr("bandwidth"),
                    HasSubstr("put (us)"), HasSubstr("fetch-and-add")));
  EXPECT_TRUE(failed_with(run(job({"-n 3", weft, "bench"})), 2, "it takes 2 ranks, not 3"));
}

TEST(Bench, RefusesBadOptions) {
  for (const Words& bad : {Words{"--sizes", "big"}, {"--sizes", "2G"}, {"--sizes", "-1"}, {"--time", "0"}}) {
    EXPECT_TRUE(failed_with(command("weft", {"bench", bad[0], bad[1]}), 2, bad[0]));
  }
}

TEST(Bench, ItsCheckCatchesAWrongByteAndAStaleMessage) {
  using cli::Coverage;
  std::vector<std::byte> message(300);
  write_pattern(message, 7, Coverage::every_byte);
  EXPECT_TRUE(holds_pattern(message, 7, Coverage::every_byte));
  EXPECT_FALSE(holds_pattern(message, 8, Coverage::ends));
  for (std::byte& byte : message) {
    byte = ~byte;
    EXPECT_FALSE(holds_pattern(message, 7, Coverage::every_byte));
    byte = ~byte;
  }
}

TEST(Wrappers, AddLinkFlagsOnlyWhenLinking) {
  const auto passed_on = [](const Words& arguments) {
    return command("mpicc", arguments, {"WEFT_CC=echo cc"}).out;
  };
  const std::string start = "cc -I" + staged("include");
  EXPECT_EQ(passed_on({"-c", "a.c"}), start + " -c a.c\n");
  EXPECT_EQ(passed_on({"-v"}), start + " -v\n");
  EXPECT_THAT(passed_on({"a.c", "-o", "a"}),
              AllOf(testing::StartsWith(start + " a.c -o a -L"), testing::EndsWith(" -lmpi_abi\n")));
}

TEST(Wrappers, TakeTheCompilerFromWhoeverNamesOne) {
  EXPECT_TRUE(printed(command("mpicc", {"-showme:command"}), {"cc"}));
  EXPECT_TRUE(printed(command("mpic++", {"--showme:command"}), {"c++"}));
  EXPECT_TRUE(printed(command("mpif90", {"-showme:command"}), {"gfortran"}));
  EXPECT_TRUE(
      printed(command("mpifort", {"-showme:compile"}, {"WEFT_FC=flang"}), {"-I" + staged("include")}));
  EXPECT_TRUE(printed(command("mpicxx", {"-showme:command"}, {"OMPI_CXX=clang++"}), {"clang++"}));
  EXPECT_TRUE(
      printed(command("mpicc", {"-showme:command"}, {"MPICH_CC=a", "WEFT_CC=ccache b"}), {"ccache b"}));
  EXPECT_TRUE(printed(command("mpicc", {"-cc=c", "-showme:command"}, {"WEFT_CC=b"}), {"c"}));
  EXPECT_TRUE(failed_with(command("mpicc", {"a.c"}, {"WEFT_CC=no-such-cc"}), 1,
                          "cannot run the compiler 'no-such-cc'"));
  EXPECT_TRUE(failed_with(command("mpicc", {"-showme:all"}), 2, "-showme:compile"));
}

}  // namespace
}  // namespace weft::test
