// Each test has a network namespace of its own, so it sees no jobs but its own.

#include <fmt/core.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <fstream>

#include "base/unix_socket.hpp"
#include "bootstrap/inspection/desk.hpp"
#include "launch/inspection/stuck.hpp"

namespace weft::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

class Inspecting : public OnHosts {
 protected:
  /// Ranks take a moment to come to rest.
  static std::string once_it_shows(const Command& command, const std::string& pattern) {
    Outcome outcome;
    for (int tries = 0; tries < 100; ++tries, ::usleep(100'000)) {
      outcome = run(command);
      if (testing::Value(flattened(outcome.out), ContainsRegex(pattern))) return flattened(outcome.out);
    }
    ADD_FAILURE() << pattern << "\n" << outcome;
    return {};
  }

  /// A Python expression of the JSON, which is `j`.
  static std::string from_json(const Command& command, const std::string& expression) {
    const Outcome outcome = run(
        {.words = {"python3", "-c", "import json, sys; j = json.load(sys.stdin); print(" + expression + ")"},
         .input = run(command).out});
    return outcome.out + outcome.err;
  }
};

TEST_F(Inspecting, ALiveJobShowsWhoHoldsUpWhom) {
  hosts.emplace(2);
  EXPECT_TRUE(failed_with(run(weft_command({"inspect"})), 1, "you have no job here"));
  EXPECT_EQ(lines_of(run(weft_command({"ps"})).out).size(), 1);
  Process launcher(across({stuck, "holding_up", "/run/go"}));
  ASSERT_TRUE(launcher.wait_for_output("ready"));

  EXPECT_THAT(once_it_shows(weft_command({"inspect"}),
                            "where ranks 2-3 wait: rank 0 is running, rank 1 is waiting in MPI_Recv"),
              AllOf(HasSubstr("Ranks 0-1 have not reached MPI_Barrier"),
                    HasSubstr("Rank 1 waits for rank 0, which is running"), HasSubstr("Only the tag differs"),
                    ContainsRegex("tcp since shm: [^0-9]* 0 to 2; 2 to 0"), Not(HasSubstr("deadlock:"))));
  const Command json = weft_command({"inspect", "--json", std::to_string(launcher.pid())});
  EXPECT_EQ(
      from_json(json, "j['deadlock'], [r['state'][0] + r['host'][-1] for r in j['ranks']], j['collectives']"),
      "none ['r0', 'w0', 'w1', 'w1'] [{'call': 'MPI_Barrier', 'scope': 'MPI_COMM_WORLD', 'present': [2, 3], "
      "'absent': [0, 1]}]\n");
  EXPECT_EQ(from_json(json,
                      "[(w['call'], w['seconds'] > 0, n['peer'], n['tag']) for w in j['ranks'][1]['waits'] "
                      "for n in w['needs']], "
                      "j['ranks'][1]['unmatched'][0]['tag'], j['ranks'][1]['links'][0]['link']"),
            "[('MPI_Recv', True, 0, 7)] 8 shm\n");
  EXPECT_THAT(
      run(weft_command({"inspect", "--dot"})).out,
      AllOf(testing::StartsWith("digraph"),
            HasSubstr("rank1 -> rank0 [label=\"message, tag 7\\nMPI_COMM_WORLD\"];"),
            HasSubstr("rank3 -> collective0"), HasSubstr("collective0 -> rank1 [label=\"not reached\"]")));

  const pid_t first = std::stoi(from_json(json, "j['ranks'][0]['process']"));
  ::kill(first, SIGSTOP);
  once_it_shows(weft_command({"inspect"}), "Rank 1 waits for rank 0, which is stopped");
  ::kill(first, SIGCONT);
  std::ofstream("/run/go") << "go";
  EXPECT_TRUE(printed(launcher.finish(), {"ready"}));
  EXPECT_EQ(run(weft_command({"ps", "--json"})).out, "[]\n");
}

TEST_F(Inspecting, SeveralJobsAreListedAndMustBeNamed) {
  hosts.emplace(0);
  Process first(job({"-n 2", actor, "join print=up hang"}));
  Process second(job({"-n 3", mpi_actor, "1:hang init"}));
  ASSERT_TRUE(first.wait_for_output("up", 2));
  once_it_shows(weft_command({"inspect", std::to_string(second.pid())}), "Ranks 0-2 starting");
  EXPECT_THAT(run(weft_command({"ps"})).out,
              ContainsRegex(fmt::format("\n *{} +2 +[0-9.]+ s +running +[^ ]*/actor join print=up hang\n",
                                        first.pid())));
  EXPECT_EQ(from_json(weft_command({"ps", "--json"}), "sorted(one['size'] for one in j)"), "[2, 3]\n");
  EXPECT_TRUE(failed_with(run(weft_command({"inspect"})), 2, "name one of your jobs"));
  EXPECT_TRUE(failed_with(run(weft_command({"inspect", "1"})), 1, "you have no job 1"));
  EXPECT_EQ(run(weft_command({"inspect", "--dot", "--json"})).status, 2);

  ::kill(first.pid(), SIGSTOP);
  const Outcome listed = run(weft_command({"ps"}));
  EXPECT_EQ(lines_of(listed.out).size(), 2) << listed;
  EXPECT_THAT(listed.err, HasSubstr("does not answer, and may be stopped"));
}

TEST_F(Inspecting, OnlyTheUsersOwnProcessesAreAnswered) {
  if (::getuid() != 0) GTEST_SKIP() << "needs root, to become another user";
  hosts.emplace(0);
  Process launcher(job({actor, "join print=up hang"}));
  ASSERT_TRUE(launcher.wait_for_output("up"));
  const bootstrap::DeskName desk = bootstrap::find_desks().at(0);
  const auto is_answered = [&](bootstrap::Kind kind) {
    bootstrap::Channel channel(connect_unix(desk.socket).value());
    channel.send(kind, Blob(1));
    return channel.wait_for_frame().has_value();
  };
  EXPECT_TRUE(is_answered(bootstrap::Kind::question));
  EXPECT_FALSE(is_answered(bootstrap::Kind::abort));

  ASSERT_EQ(::seteuid(65534), 0);
  EXPECT_FALSE(is_answered(bootstrap::Kind::question));
  EXPECT_TRUE(bootstrap::find_desks().empty());
  EXPECT_EQ(bootstrap::ask_at(desk, false, std::chrono::seconds(20)).error().code, Errc::denied);
  ASSERT_EQ(::seteuid(0), 0);
}

TEST_F(Inspecting, WorksUnderAnotherLauncher) {
  if (run({.words = {"which", "mpiexec.mpich"}}).status != 0) GTEST_SKIP() << "needs mpiexec.mpich";
  hosts.emplace(2);
  const Command hydra =
      patient({.words = {"mpiexec.mpich", "-launcher", "rsh", "-launcher-exec", Hosts::rsh(), "-hosts",
                         hosts->list(2), "-n", "4", stuck, "missed_barrier"}});
  Process reporting(merged(hydra));
  ASSERT_TRUE(reporting.wait_for_output("The job is left running")) << reporting.finish();
  const auto explains =
      AllOf(HasSubstr("deadlock: all 4 ranks"), HasSubstr("Rank 2 has not reached MPI_Barrier"),
            HasSubstr("on host1) waits for a message from rank 0 with tag 9"));
  EXPECT_THAT(flattened(reporting.output_so_far()), explains);
  EXPECT_THAT(run(Hosts::on(0, weft_command({"ps"}))).out,
              ContainsRegex(" 4 .* deadlock +[^ ]*stuck_standard missed_barrier"));
  EXPECT_THAT(flattened(run(Hosts::on(0, weft_command({"inspect"}))).out),
              AllOf(explains, HasSubstr("MPI_Recv at stuck.cpp:")));
}

}  // namespace
}  // namespace weft::test
