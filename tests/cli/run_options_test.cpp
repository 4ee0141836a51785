#include "cli/run_options.hpp"

#include <gmock/gmock.h>

#include "base/text.hpp"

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
           {"--host elsewhere.invalid a", "'elsewhere.invalid' is not this host"},
           {"--hostfile hosts a", "a job runs on one host"},
       }) {
    const auto options = parse(line);
    ASSERT_FALSE(options) << line;
    EXPECT_THAT(options.error().message, HasSubstr(message));
  }
}

}  // namespace
}  // namespace weft::cli
