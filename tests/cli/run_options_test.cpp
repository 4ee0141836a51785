#include "cli/run_options.hpp"

#include <gmock/gmock.h>

#include "base/text.hpp"
#include "launch/hosts/layout.hpp"

namespace weft::cli {
namespace {

using launch::Level;
using launch::Request;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::UnorderedElementsAre;

Result<RunOptions> parse(std::string_view line,
                         std::vector<const char*> variables = {"HOME=/home", "TERM=dumb"}) {
  const auto words = line.empty() ? std::vector<std::string_view>() : split(line, ' ');
  variables.push_back(nullptr);
  return parse_run_options(std::vector<std::string>(words.begin(), words.end()),
                           launch::Environment(variables.data()));
}

Request request(std::string_view line) { return parse(line).value().request; }

TEST(RunOptions, TheNumberOfRanksHasManySpellings) {
  for (const char* line :
       {"-n 4 a", "-np 4 a", "--np 4 a", "--n=4 a", "-c 4 a", "-ppn 4 a", "-N 4 a", "-n 4 -ppn 2 a",
        "-H localhost:4 a", "-hosts localhost:3,localhost a", "-ppn 2 --pretend-hosts 2 a"}) {
    EXPECT_EQ(request(line).size(), 4) << line;
  }
  EXPECT_EQ(request("a").size(), 1);
}

TEST(RunOptions, WhatFollowsTheProgramIsItsOwn) {
  EXPECT_THAT(request("-n 2 a -n 3 --help -- b:c").programs.at(0).command,
              ElementsAre("a", "-n", "3", "--help", "--", "b:c"));
  EXPECT_THAT(request("-- -odd").programs.at(0).command, ElementsAre("-odd"));
}

TEST(RunOptions, AnotherSeparatorFreesTheColon) {
  const Request job = request("--separator + a : b + c");
  EXPECT_THAT(job.programs.at(0).command, ElementsAre("a", ":", "b"));
  EXPECT_THAT(job.programs.at(1).command, ElementsAre("c"));
}

/// The host of each rank, for hosts with names of one letter.
std::string hosts_of_ranks(std::string_view line, std::vector<const char*> variables = {}) {
  const launch::Layout layout = launch::lay_out(parse(line, std::move(variables)).value().request);
  std::string letters;
  for (const int host : layout.host_of) letters += layout.shares[host].name.front();
  return letters;
}

TEST(RunOptions, RanksFillTheHostsSlotsInTurn) {
  for (const auto& [line, hosts] : std::vector<std::pair<const char*, const char*>>{
           {"-H a:2,b:3 x", "aabbb"},
           {"-H a:2,b:2 -n 1 x", "a"},
           {"-H a:2,b:1 -n 7 x", "aabaaba"},
           {"-H a,b,A x", "aab"},
           {"-H a,b -n 5 x", "aaabb"},
           {"-H a:4,b:4 -ppn 1 x", "ab"},
           {"-H a:3,b:1 --map-by node x", "abaa"},
           {"-H a:2,b:2 -n 1 x : -n 3 y", "aabb"},
           {"-H a -n 2 x : -H b:2,c y", "aabbc"},
       }) {
    EXPECT_EQ(hosts_of_ranks(line), hosts) << line;
  }
}

TEST(RunOptions, SlurmsAllocationServesUnlessHostsAreNamedOrWeAreARank) {
  std::vector<const char*> slurm{"SLURM_JOB_ID=7", "SLURM_JOB_NODELIST=a[1-2],b",
                                 "SLURM_TASKS_PER_NODE=2(x2),1"};
  EXPECT_EQ(hosts_of_ranks("x", slurm), "aaaab");
  EXPECT_EQ(hosts_of_ranks("-H c x", slurm), "c");
  slurm.push_back("WEFT_JOB=outer");
  EXPECT_EQ(hosts_of_ranks("x", slurm), "l");
}

TEST(RunOptions, VariablesAreGlobalOrForOneProgram) {
  const Request job =
      request("-genv A 1 -x B=x=y -env A 2 -genv C=3 a : -n 2 -envlist TERM -x HOME -x UNSET -env D a=b b");
  EXPECT_THAT(job.programs.at(0).environment.entries(),
              UnorderedElementsAre("HOME=/home", "TERM=dumb", "A=2", "B=x=y", "C=3"));
  EXPECT_THAT(job.programs.at(1).environment.entries(),
              UnorderedElementsAre("HOME=/home", "TERM=dumb", "A=1", "B=x=y", "C=3", "D=a=b"));
  EXPECT_THAT(request("-genvnone --links tcp a").programs.at(0).environment.entries(),
              ElementsAre("WEFT_LINKS=tcp"));
}

TEST(RunOptions, TheFirstDirectoryHoldsUntilAProgramNamesItsOwn) {
  const Request job = request("-wdir one a : -wd two b : c");
  EXPECT_EQ(job.programs.at(0).directory, "one");
  EXPECT_EQ(job.programs.at(1).directory, "two");
  EXPECT_EQ(job.programs.at(2).directory, "one");
}

TEST(RunOptions, OpenMpisOwnOptionsAreSkippedWithTheirValues) {
  const Request job = request(
      "--oversubscribe --allow-run-as-root --mca btl ^tcp -mca a b=c --map-by :OVERSUBSCRIBE "
      "--bind-to core:overload-allowed -n 2 a");
  EXPECT_THAT(job.programs.at(0).command, ElementsAre("a"));
  EXPECT_EQ(job.policy.bind_to, Level::core);
}

TEST(RunOptions, TheTimeoutOptionBeatsTheVariable) {
  EXPECT_EQ(parse("a", {"MPIEXEC_TIMEOUT=30"})->request.timeout, std::chrono::seconds(30));
  EXPECT_EQ(parse("--timeout 0.5 a", {"MPIEXEC_TIMEOUT=30"})->request.timeout,
            std::chrono::milliseconds(500));
  EXPECT_EQ(parse("--timeout 0 a", {"MPIEXEC_TIMEOUT=30"})->request.timeout, std::nullopt);
  EXPECT_THAT(parse("a", {"MPIEXEC_TIMEOUT=soon"}).error().message,
              HasSubstr("MPIEXEC_TIMEOUT=soon: expected"));
}

TEST(RunOptions, AMistakeNamesTheOptionAndWhatWasExpected) {
  for (const auto& [line, message] : std::vector<std::pair<const char*, const char*>>{
           {"", "no program to run"},
           {"a :", "no program to run"},
           {"-n", "-n takes RANKS"},
           {"-n 0 a", "-n 0: expected a whole number from 1"},
           {"-n 2x a", "-n 2x: expected a whole number"},
           {"-n 99999999999 a", "expected a whole number"},
           {"-n 1000000 a : b", "1000001 ranks are too many"},
           {"--frobnicate a", "unknown option --frobnicate"},
           {"- a", "unknown option -"},
           {"--tag-output=yes a", "--tag-output takes no value"},
           {"-genv A", "-genv takes NAME VALUE"},
           {"-x =1 a", "expected the name of a variable"},
           {"--bind-to cpu a", "'cpu' is not one of: hwthread, core"},
           {"--map-by ppr:2 a", "expected ppr:RANKS:PART"},
           {"--map-by core:PE=0 a", "'pe=0' is not one of"},
           {"--timeout -3 a", "expected a number of seconds"},
           {"--timeout nan a", "expected a number of seconds"},
           {"--stdin 2 -n 2 a", "the last rank is 1"},
           {"--pretend-hosts 3 -n 2 a", "only 2 ranks"},
           {"--host -oProxyCommand=x a", "is not the name of a host"},
           {"--hostfile /nowhere a", "--hostfile /nowhere: cannot read it: No such file"},
           {"-H a -H b c", "the hosts have been named already"},
           {"-H a,b --pretend-hosts 2 c", "for a job on one host"},
           {"-n 2 --separator + a", "must be the first option"},
       }) {
    const auto options = parse(line);
    ASSERT_FALSE(options) << line;
    EXPECT_THAT(options.error().message, HasSubstr(message));
  }
}

}  // namespace
}  // namespace weft::cli
