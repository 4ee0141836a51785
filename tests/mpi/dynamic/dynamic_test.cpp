#include <gmock/gmock.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <sstream>
#include <utility>

#include "fabric/port.hpp"
#include "support/hosts.hpp"

namespace weft::test {
namespace {

using testing::AllOf;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::SizeIs;
using testing::StartsWith;
using testing::UnorderedElementsAre;
using Words = std::vector<std::string>;

constexpr int no_launcher = 0;

Command job(int ranks, const Words& arguments, const Words& environment = {}) {
  Command command{.environment = environment, .directory = "/", .limit = std::chrono::seconds(280)};
  if (ranks != no_launcher) command.words = {staged("bin/weft"), "run", "-n", std::to_string(ranks)};
  command.words.emplace_back(ACTOR);
  command.words.insert(command.words.end(), arguments.begin(), arguments.end());
  return command;
}

Words lines_from(const Outcome& outcome, int status = 0) {
  EXPECT_EQ(outcome.status, status) << outcome;
  return lines_of(outcome.out);
}

Words lines_from(const Command& command) { return lines_from(run(command)); }

std::string first_line_of(Process& process) {
  return process.wait_for_output("\n") ? lines_of(process.output_so_far()).front() : "";
}

std::string unique_name() { return "test-" + std::to_string(::getpid()); }

auto failure(const std::string& error_class, const std::string& text) {
  return AllOf(HasSubstr(error_class), HasSubstr(text));
}

bool ends(const std::string& pid) {
  for (int look = 0; look < 1000; ++look, ::usleep(20'000)) {
    std::string stat;
    if (!std::getline(std::ifstream("/proc/" + pid + "/stat"), stat) || stat.find(") Z") != std::string::npos)
      return true;
  }
  return false;
}

TEST(Spawn, ParentsAndChildrenShareCollectivesAndWindowsOnEveryLink) {
  EXPECT_THAT(lines_from(job(2, {"work_with_children"})), ElementsAre("sum 6, window 4, host 4"));
  EXPECT_THAT(lines_from(job(2, {"work_with_children"}, {"WEFT_LINKS=tcp"})),
              ElementsAre("sum 6, window 4, host 1"));
  EXPECT_THAT(lines_from(job(2, {"work_with_children", "env", "WEFT_PRETEND_HOST=far"})),
              ElementsAre("sum 6, window 4, host 2"));
}

TEST(Spawn, NeedsNoLauncher) {
  EXPECT_THAT(lines_from(job(no_launcher, {"work_with_children", "host", "localhost"}, {"WEFT_LINKS=shm"})),
              ElementsAre("sum 3, window 3, host 3"));
}

TEST(Spawn, GivesEachProgramItsOwnArgumentsAndInfo) {
  EXPECT_THAT(lines_from(job(2, {"spawn_two_programs"})),
              UnorderedElementsAre("0 of 3, program 0, in /usr, dark red [:] [] [-n 2]",
                                   "1 of 3, program 1, in /, grey", "2 of 3, program 1, in /, grey", "+++--?",
                                   "+++--?"));
}

TEST(Spawn, TakesSoftLimitsOfAnySize) {
  for (const char* soft : {"1:9999999999", "-9223372036854775808:9223372036854775807:2",
                           "9223372036854775807:1:-5", "2:-9223372036854775808:-9223372036854775808"}) {
    EXPECT_THAT(lines_from(job(1, {"try_to_spawn", "true", "2", "soft", soft})),
                ElementsAre(AllOf(StartsWith("--"), HasSubstr("before MPI_Init"))))
        << soft;
  }
}

TEST(Spawn, ThatFailsTellsEveryRankWhyAndLetsTheJobGoOn) {
  const auto expect_failure = [](Words arguments, const std::string& codes, const auto& reason) {
    arguments.insert(arguments.begin(), "try_to_spawn");
    EXPECT_THAT(lines_from(job(2, arguments)), AllOf(SizeIs(2), Each(AllOf(StartsWith(codes), reason))));
  };
  expect_failure({"no-such-program", "2"}, "--",
                 failure("MPI_ERR_SPAWN", "'no-such-program' cannot be spawned: a program was not found"));
  expect_failure({"/etc/passwd", "1"}, "-?", failure("MPI_ERR_SPAWN", "cannot be run"));
  expect_failure({"true", "2"}, "--", failure("MPI_ERR_SPAWN", "status 0 before MPI_Init"));
  expect_failure({"true", "0"}, "??", failure("MPI_ERR_ARG", "maxprocs is 0"));
  expect_failure({"true", "2", "soft", "3:9"}, "??", failure("MPI_ERR_SPAWN", "no number"));
  expect_failure({"true", "2", "soft", "1:2:0"}, "??", failure("MPI_ERR_INFO_VALUE", "soft"));
  expect_failure({"true", "2", "soft", "few:2"}, "??", failure("MPI_ERR_INFO_VALUE", "soft"));
  expect_failure({"true", "2", "soft", "1:9223372036854775808"}, "??", failure("MPI_ERR_INFO_VALUE", "soft"));
  expect_failure({"true", "2", "soft", "9999999999:2"}, "??", failure("MPI_ERR_SPAWN", "no number"));
  expect_failure({"true", "2", "env", "PATH"}, "??", failure("MPI_ERR_INFO_VALUE", "NAME=VALUE"));
  expect_failure({"true", "2", "mpi_initial_errhandler", "shrug"}, "??",
                 failure("MPI_ERR_INFO_VALUE", "mpi_errors_return"));
}

TEST(Spawn, ARootThatRunsOutOfMemoryTellsEveryRank) {
  EXPECT_THAT(lines_from(job(2, {"spawn_without_memory"})),
              AllOf(SizeIs(2), Each(failure("MPI_ERR_NO_MEM", "out of memory"))));
}

TEST(Spawn, GivesChildrenTheInitialErrorHandlerThatItIsToldAndNotItsOwn) {
  EXPECT_THAT(lines_from(job(1, {"pass_on_errhandlers", "mpi_errors_return", "-"})),
              UnorderedElementsAre("2 mpi_errors_are_fatal ff-", "1 mpi_errors_return rrr",
                                   "0 mpi_errors_are_fatal fff"));
}

TEST(Spawn, IntroducesJobsThatHaveNeverMet) {
  EXPECT_THAT(lines_from(job(1, {"gather_generations", "3"})), ElementsAre("sum 6, window 4, host 4"));
}

TEST(Spawn, FiveHundredRoundsLeaveMemoryAndDescriptorsFlat) {
  Command rounds = job(1, {"spawn_in_rounds", "500"});
  // Freed blocks in a thread's cache count as used, and the helper thread's cache fills over hundreds of
  // rounds.
  rounds.environment.emplace_back("GLIBC_TUNABLES=glibc.malloc.tcache_count=0");
  const Words samples = lines_from(rounds);
  ASSERT_THAT(samples, SizeIs(20));
  std::vector<std::istringstream> lines(samples.begin(), samples.end());
  // Bytes on the heap, descriptors and mappings. A leak grows from each sample to the next, unlike a pool
  // that fills once or a child that is slow to end. The slack is under one allocation or descriptor a round.
  // On a busy machine, a sample may include two children that have not ended, at 2.6 KB each.
  for (const auto& [slack, overall] : {std::pair{400L, 8192L}, {6, 6}, {6, 6}}) {
    int rises = 0;
    std::vector<long> series;
    for (std::istringstream& line : lines) {
      long now = 0;
      ASSERT_TRUE(line >> now);
      rises += now - (series.empty() ? 0 : series.back()) > slack ? 1 : 0;
      series.push_back(now);
    }
    EXPECT_LT(rises, 12) << testing::PrintToString(samples);
    EXPECT_LE(*std::min_element(series.end() - 5, series.end()),
              *std::max_element(series.begin(), series.begin() + 10) + overall)
        << testing::PrintToString(samples);
  }
}

TEST(Spawn, AParentThatAChildsDeathEndsLetsItsCauseBeTold) {
  const Outcome outcome = run(job(no_launcher, {"fall_with_a_child"}));
  EXPECT_NE(outcome.status, 0);
  EXPECT_THAT(lines_of(outcome.err),
              ElementsAre(HasSubstr("SIGKILL"), HasSubstr("rank 0 of a connected job has failed")));
}

TEST(Spawn, AChildsDeathFailsOnlyItsCommunicatorsAndTheExitStatus) {
  for (const char* links : {"WEFT_LINKS=shm", "WEFT_LINKS=tcp"}) {
    const Outcome outcome = run(job(2, {"outlive_a_child"}, {links}));
    const auto death = HasSubstr("rank 0 of a connected job has failed");
    EXPECT_THAT(lines_from(outcome, 128 + SIGKILL),
                UnorderedElementsAre(death, death, death, death, StartsWith("sum 6, window 4")));
    EXPECT_THAT(outcome.err, AllOf(HasSubstr("SIGKILL"), HasSubstr("the spawned job")));
  }
}

TEST(Spawn, AJobLastsAsLongAsItsChildrenAndFailsWithThem) {
  for (const int ranks : {no_launcher, 2}) {
    for (const int status : {0, 3}) {
      EXPECT_THAT(lines_from(run(job(ranks, {"leave_a_child_behind", std::to_string(status)})), status),
                  ElementsAre("the child is done"));
    }
  }
}

TEST(Spawn, NoGenerationSurvivesASigkillOfTheFirstProcess) {
  for (const int ranks : {no_launcher, 1}) {
    Process family(job(ranks, {"linger", "3"}));
    ASSERT_TRUE(family.wait_for_output("\n", 3));
    ::kill(family.pid(), SIGKILL);
    for (const std::string& pid : lines_of(family.output_so_far())) EXPECT_TRUE(ends(pid));
  }
}

TEST(Spawn, AChildThatFinalizesWithoutDisconnectingStillDelivers) {
  EXPECT_THAT(lines_from(job(1, {"receive_late"})), ElementsAre("7"));
}

TEST(Spawn, TheUniverseHasRoomForEveryProcessorUnlessTheUserSays) {
  cpu_set_t cpus;
  ::sched_getaffinity(0, sizeof cpus, &cpus);
  EXPECT_THAT(lines_from(job(2, {"universe"})), Each(std::to_string(std::max(CPU_COUNT(&cpus), 2))));
  EXPECT_THAT(lines_from(job(1, {"universe"}, {"MPIEXEC_UNIVERSE_SIZE=77"})), ElementsAre("77"));
}

TEST(Ports, AServerTakesSeparateJobsInTurnAndTheSameOneAgain) {
  Process server(job(2, {"serve", unique_name(), "3"}));
  const std::string port = first_line_of(server);
  EXPECT_THAT(lines_from(job(no_launcher, {"look_up", unique_name()})), ElementsAre(port));
  EXPECT_THAT(lines_from(job(2, {"call", port, "2"})), ElementsAre());
  EXPECT_THAT(lines_from(job(no_launcher, {"call", port + "\n", "1"}, {"WEFT_LINKS=tcp"})), ElementsAre());
  EXPECT_THAT(lines_from(server.finish()), ElementsAre(port, "sum 6, window 4, host 4",
                                                       "sum 6, window 4, host 4", "sum 3, window 3, host 2"));
}

TEST(Ports, JobsWithNoLinkInCommonFailOnBothSides) {
  Process server(job(1, {"serve", unique_name(), "1"}, {"WEFT_LINKS=shm"}));
  EXPECT_THAT(lines_from(job(2, {"call", first_line_of(server), "1"}, {"WEFT_LINKS=tcp"})),
              AllOf(SizeIs(2), Each(failure("MPI_ERR_PORT", "WEFT_LINKS"))));
  EXPECT_THAT(server.finish().err, failure("MPI_ERR_PORT", "WEFT_LINKS"));
}

// In these, the test itself is the side that proves the port's secret and then says nothing.
auto for_a_minute() {
  return [end = std::chrono::steady_clock::now() + std::chrono::minutes(1)]() -> Result<> {
    if (std::chrono::steady_clock::now() < end) return {};
    return fail(Errc::cancelled, "nobody came");
  };
}

TEST(Ports, TheTimeLimitHoldsForASideThatFallsSilent) {
  Process server(job(1, {"accept_within", "1"}));
  const Result<Fd> silent_caller = fabric::call_port(first_line_of(server), for_a_minute());
  EXPECT_THAT(lines_from(server.finish()),
              ElementsAre(StartsWith("weft:"), failure("MPI_ERR_PORT", "within 1 s")));

  const auto port = fabric::Port::open(std::nullopt).value();
  Process client(job(2, {"call", port->name(), "1", "timeout", "1"}));
  const Result<Fd> silent_server = port->accept(for_a_minute());
  EXPECT_THAT(lines_from(client.finish()), AllOf(SizeIs(2), Each(failure("MPI_ERR_PORT", "within 1 s"))));
}

TEST(Ports, ACallerThatFallsSilentMakesWayForTheNext) {
  Process server(job(1, {"serve", unique_name(), "1"}, {"WEFT_HOST_TIMEOUT=2"}));
  const std::string port = first_line_of(server);
  const Result<Fd> silent_caller = fabric::call_port(port, for_a_minute());
  ASSERT_TRUE(silent_caller);
  EXPECT_THAT(lines_from(job(1, {"call", port, "1"})), ElementsAre());
  EXPECT_THAT(lines_from(server.finish()), ElementsAre(port, "sum 1, window 2, host 2"));
}

TEST(Disconnect, WaitsForBufferedSendsAndForSwapsThatWereLetGo) {
  for (const char* links : {"WEFT_LINKS=shm", "WEFT_LINKS=tcp"}) {
    EXPECT_THAT(lines_from(job(2, {"disconnect_in_mid_transfer"}, {links})),
                UnorderedElementsAre("swapped", "swapped", "sent"));
  }
}

TEST(Ports, ANameGoesWithItsKilledPublisher) {
  Process server(job(no_launcher, {"serve", unique_name(), "1"}));
  ASSERT_THAT(first_line_of(server), StartsWith("weft:"));
  ::kill(server.pid(), SIGKILL);
  server.finish();
  EXPECT_THAT(lines_from(job(1, {"look_up", unique_name()})),
              ElementsAre(failure("MPI_ERR_NAME", unique_name())));
}

TEST(Ports, MistakesAreExplained) {
  EXPECT_THAT(
      lines_from(job(1, {"misuse", unique_name()})),
      ElementsAre(failure("MPI_ERR_COMM", "MPI_COMM_WORLD"), failure("MPI_ERR_PORT", "within 0.05 s"),
                  failure("MPI_ERR_PORT", "nobody has connected"), failure("MPI_ERR_INFO_VALUE", "soon"),
                  failure("MPI_ERR_ROOT", "root is 1"),
                  failure("MPI_ERR_PORT", "not the name of a Weft port"),
                  failure("MPI_ERR_SERVICE", "already"), failure("MPI_ERR_SERVICE", "has not published"),
                  "ok", failure("MPI_ERR_NAME", "is not known"), failure("MPI_ERR_PORT", "has open"),
                  failure("MPI_ERR_PORT", "has open"), failure("MPI_ERR_PORT", "the port is closed"),
                  failure("MPI_ERR_ARG", "fd is -1")));
}

TEST(Join, MakesACommunicatorOfASocketAndLeavesTheSocketClean) {
  Process first(job(1, {"join", unique_name()}));
  ASSERT_EQ(first_line_of(first), "listening");
  EXPECT_THAT(lines_from(job(no_launcher, {"join", unique_name()})), ElementsAre("a"));
  EXPECT_THAT(lines_from(first.finish()), ElementsAre("listening", "b", "sum 1, window 2, host 2"));
}

TEST(AcrossHosts, JobsConnectWithTheNameAloneAndSpawnWhereTheyAreTold) {
  if (const std::string why = Hosts::obstacle(); !why.empty()) GTEST_SKIP() << why;
  const Hosts hosts(2);
  Process server(Hosts::on(0, job(2, {"serve", "harbour", "1"})));
  const std::string port = first_line_of(server);
  std::string forged = port;
  forged.at(port.find(':') + 1) ^= 1;
  EXPECT_THAT(lines_from(Hosts::on(1, job(1, {"call", forged, "1"}))),
              ElementsAre(failure("MPI_ERR_PORT", "another key")));
  EXPECT_THAT(lines_from(Hosts::on(1, job(2, {"call", port, "1"}))), ElementsAre());
  EXPECT_THAT(lines_from(server.finish()), ElementsAre(port, "sum 6, window 4, host 2"));

  Command spread = job(4, {"look_up_from_the_last_rank", "harbour"});
  spread.words.insert(spread.words.begin() + 2, {"--hosts", hosts.list(2), "--rsh", Hosts::rsh()});
  EXPECT_THAT(lines_from(spread), ElementsAre("quay", failure("MPI_ERR_NAME", "unheard of")));

  const Command spawning =
      job(1, {"work_with_children", "host", "host0,host1"}, {"WEFT_RSH=" + Hosts::rsh()});
  EXPECT_THAT(lines_from(Hosts::on(0, spawning)), ElementsAre("sum 3, window 3, host 2"));
}

}  // namespace
}  // namespace weft::test
