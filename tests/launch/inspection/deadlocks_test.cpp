// The jobs of a test run side by side, since each spends its seconds asleep.

#include <unistd.h>

#include <csignal>
#include <deque>

#include "launch/inspection/stuck.hpp"

namespace weft::test {
namespace {

using testing::ContainsRegex;
using testing::EndsWith;
using testing::HasSubstr;
using testing::Not;

struct Case {
  std::string options;
  std::string scene;
  Words patterns;
};

void expect_explained(const std::vector<Case>& cases) {
  std::deque<Process> jobs;
  for (const Case& one : cases)
    jobs.emplace_back(job({"--on-deadlock=abort", one.options, stuck, one.scene}));
  for (const Case& one : cases) {
    const Outcome outcome = jobs.front().finish();
    jobs.pop_front();
    SCOPED_TRACE(one.options + " " + one.scene + "\n" + outcome.err);
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.err, HasSubstr("weft: deadlock: "));
    EXPECT_THAT(outcome.err, EndsWith("weft: the job was ended because of the deadlock\n"));
    for (const std::string& pattern : one.patterns)
      EXPECT_TRUE(testing::Value(flattened(outcome.err), ContainsRegex(pattern))) << pattern;
  }
}

TEST(Deadlocks, OfMessagesAreExplained) {
  expect_explained({
      {"-n 3",
       "receiving_first",
       {"all 3 ranks are waiting", "circle: 0 -> 1 -> 2 -> 0. Each of them receives before it sends",
        " 2 MPI_Recv at [^,]*, for [0-9.]+ s .process [0-9]+ on [^ ]+ waits for a "
        "message "
        "from rank 0 with tag 7 on MPI_COMM_WORLD"}},
      {"-n 2",
       "sending_first",
       {"circle: 0 -> 1 -> 0. Each of them sends before",
        "MPI_Send .* for rank 1 to receive 1 MiB with tag 5",
        "has not received a message from rank 0 with tag 5",
        "Links shm the fastest that is allowed 0 to 1; 1 to 0"}},
      {"-n 2 --pretend-hosts 2",
       "sending_first",
       {"sends before it receives", "Links tcp since shm: the peer is out of its reach"}},
      {"-n 1", "sending_to_itself", {"Rank 0 waits for itself", "MPI_Ssend"}},
      {"-n 2",
       "wrong_tag",
       {"Rank 1 expects a message from rank 0 with tag 7 on MPI_COMM_WORLD, and has a message from rank 0 "
        "with tag 8 "
        "on MPI_COMM_WORLD .4 bytes.. Only the tag differs",
        "Rank 1 waits for rank 0, which has called MPI_Finalize"}},
      {"-n 3",
       "wrong_source",
       {"from rank 1 with tag 3 .* from rank 2 with tag 3 .* Only the source differs", " 0 MPI_Probe",
        " 1-2 MPI_Finalize"}},
      {"-n 3",
       "wrong_destination",
       {"Rank 1 expects a message from rank 0 with tag 3 .* has gone to rank 2"}},
      {"-n 2 --links tcp",
       "wrong_communicator",
       {"with tag 4 on communicator 'halo' .* Only the communicator differs"}},
      {"-n 2",
       "reversed_ranks",
       {"MPI_Sendrecv_replace .* from rank 1 .there 0. with tag 1 on communicator #1",
        "communicator #1 has ranks 0-1"}},
      {"-n 4 --pretend-hosts 2",
       "any_source",
       {"Ranks 0-3 could go on with one of several", " 0-3 MPI_Recv .* any rank with any tag"}},
      {"-n 2",
       "requests",
       {"MPI_Waitall .* with tag 0 on MPI_COMM_WORLD and for a message from rank 1 with tag 1",
        "MPI_Waitany .* with tag 0 on MPI_COMM_WORLD or for a message from rank 0 with tag 1"}},
      {"-n 2", "swapping_with_wrong_tags", {"MPI_Wait .* with tag 2 .* to receive 1 MiB with tag 1"}},
      {"-n 3 --survive", "after_a_death", {"every rank that is left", "circle: 0 -> 1 -> 0", " 2 dead"}},
  });
}

// Alone, since the look-up is given only a short time.
TEST(Deadlocks, AreTracedToTheirSourceLines) {
  expect_explained({{"-n 2", "receiving_first", {" 1 MPI_Recv at stuck.cpp:[0-9]+ in [^,]*receive, for"}}});
}

TEST(Deadlocks, OfCollectivesAndWindowsAreExplained) {
  const std::string missed =
      "Rank 2 has not reached MPI_Barrier on MPI_COMM_WORLD, where ranks 0-1,3 wait: it is waiting in "
      "MPI_Recv";
  const Words locks{"circle: 0 -> 1 -> 2 -> 0. Each holds a lock",
                    "MPI_Win_lock .* an exclusive lock on rank 1 in window 'table', which rank 1 has locked"};
  expect_explained({
      {"-n 4", "missed_barrier", {missed, "circle: 0 -> 2 -> 0", "waits for rank 2 to reach it"}},
      {"-n 4 --pretend-hosts 2", "missed_barrier", {missed}},
      {"-n 2",
       "rival_collectives",
       {"disagree on which collective comes next on MPI_COMM_WORLD: rank 1 called MPI_Bcast, rank 0 called "
        "MPI_Reduce"}},
      {"-n 2", "two_roots", {"Every rank has reached MPI_Bcast on MPI_COMM_WORLD, yet .* the root"}},
      {"-n 2", "gone_past", {"Rank 1 has gone past MPI_Reduce on MPI_COMM_WORLD, where rank 0 still waits"}},
      {"-n 4 --pretend-hosts 2",
       "crossed_communicators",
       {"Ranks 1,3 have not reached MPI_Allreduce on communicator 'rows'",
        "Ranks 0,2 have not reached MPI_Allreduce on communicator #1", "in different orders"}},
      {"-n 4",
       "missed_barrier_in_a_row",
       {"Rank 1 has not reached MPI_Barrier on communicator #[12], where rank 0 waits",
        "Rank 3 has not reached MPI_Barrier on communicator #[12], where rank 2 waits"}},
      {"-n 3 --survive",
       "unstarted_collective",
       {"Rank 1 has not reached a nonblocking collective on MPI_COMM_WORLD, where ranks 0,2 wait: it is "
        "waiting in MPI_Finalize"}},
      {"-n 3", "crossed_locks", locks},
      {"-n 3 --pretend-hosts 3", "crossed_locks", locks},
      {"-n 2",
       "starting_before_posting",
       {"MPI_Win_start .* rank 1 to call MPI_Win_post on window #1", "Call MPI_Win_post before"}},
      {"-n 2",
       "missed_fence",
       {"Rank 1 has not reached MPI_Win_fence on window #1", "Rank 0 has not reached MPI_Barrier"}},
  });
}

TEST(Deadlocks, AreOnlyReportedByDefaultAndOnlyProbableWithThreads) {
  const Scratch scratch;
  Process plain(merged(job({"-n 2", stuck, "receiving_first"})));
  Process threaded(merged(job({"-n 2 --on-deadlock abort", stuck, "with_a_thread"})));
  Process mistaken(
      merged(job({"-n 2 --on-deadlock abort", stuck, "sending_from_a_thread"}, {scratch.path() + "/go"})));

  for (Process* launcher : {&plain, &threaded, &mistaken})
    ASSERT_TRUE(launcher->wait_for_output("The job is left running")) << launcher->finish();
  EXPECT_THAT(plain.output_so_far(), testing::StartsWith("weft: deadlock: both ranks"));
  EXPECT_THAT(threaded.output_so_far(), testing::StartsWith("weft: probable deadlock: "));
  EXPECT_THAT(threaded.output_so_far(), HasSubstr("Rank 1 has other threads"));
  scratch.write("go", "");
  const Outcome finished = mistaken.finish();
  EXPECT_EQ(finished.status, 0) << finished;
  EXPECT_THAT(finished.out, EndsWith("weft: the job has moved on, so that was no deadlock\n"));

  for (Process* launcher : {&plain, &threaded}) {
    ::kill(launcher->pid(), SIGTERM);
    const Outcome outcome = launcher->finish();
    EXPECT_EQ(outcome.status, 128 + SIGTERM) << outcome;
    EXPECT_EQ(outcome.out.find("deadlock:"), outcome.out.rfind("deadlock:")) << outcome;
  }
  EXPECT_TRUE(failed_with(run(job({"--on-deadlock=perhaps true"})), 2, "not one of: report, abort"));
}

using SlowJobs = OnHosts;

TEST_F(SlowJobs, AreNeverReported) {
  hosts.emplace(2);
  std::deque<Process> jobs;
  for (const char* scene : {"computing", "polling", "accepting", "awaiting_another_job"})
    jobs.emplace_back(job({"-n 2 --on-deadlock=abort", stuck, scene}));

  // Here both ranks wait, and the launcher hears them say so, but a message is held up in the network.
  Command held_up = across({"-ppn 1 --on-deadlock=abort", stuck, "ping_pong", "/run/go"});
  held_up.environment.emplace_back("WEFT_HOST_TIMEOUT=120");
  Process delayed(held_up);
  ASSERT_TRUE(delayed.wait_for_output("ready", 2)) << delayed.finish();
  hosts->shell(1,
               "nft 'add table inet wall; add chain inet wall in { type filter hook input priority 0; }; "
               "add rule inet wall in ip saddr " +
                   Hosts::address(0) + " drop'; touch /run/go");
  for (Process& launcher : jobs) EXPECT_TRUE(printed(launcher.finish(), {}));
  ::sleep(1);
  const Outcome seen = run(weft_command({"inspect", std::to_string(delayed.pid())}));
  EXPECT_THAT(flattened(seen.out), ContainsRegex(" 0 MPI_Recv .* on host0.* 1 MPI_Recv .* on host1")) << seen;
  EXPECT_THAT(seen.out, Not(HasSubstr("deadlock")));
  hosts->shell(1, "nft delete table inet wall");
  EXPECT_TRUE(printed(delayed.finish(), {"ready", "ready"}));
}

}  // namespace
}  // namespace weft::test
