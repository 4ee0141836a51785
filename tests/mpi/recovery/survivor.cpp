// survivor SCENE SEED: one of six ranks, some of which die. It prints what it finds wrong, or else "fine".

#include <mpi.h>

#include <mpi-ext.h>
#include <sys/time.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <map>
#include <numeric>
#include <source_location>
#include <string>
#include <vector>

#include "sim/dice.hpp"

namespace {

int rank = 0;
int mistakes = 0;
std::uint64_t seed = 0;
using Ranks = std::vector<int>;

void expect(bool holds, std::source_location where = std::source_location::current()) {
  if (!holds) std::printf("rank %d: wrong at line %u (%d)\n", rank, where.line(), ++mistakes);
}
void gives(int code, int expected, std::source_location where = std::source_location::current()) {
  int error_class = -1;
  MPI_Error_class(code, &error_class);
  if (error_class != expected) std::printf("class %d and not %d\n", error_class, expected);
  expect(error_class == expected, where);
}
void works(int code, std::source_location where = std::source_location::current()) {
  gives(code, MPI_SUCCESS, where);
}

// A collective that a death overtakes may fail on some ranks, but an agreement has the same result on all.
void meet(MPI_Comm comm = MPI_COMM_WORLD) {
  int flag = 1;
  MPIX_Comm_agree(comm, &flag);
}

// Every survivor knows of it on return.
void lose(int victim) {
  meet();
  if (rank == victim) std::raise(SIGKILL);
  meet();
}

Ranks world_ranks_of(MPI_Group group) {
  MPI_Group world = MPI_GROUP_NULL;
  MPI_Comm_group(MPI_COMM_WORLD, &world);
  int size = 0;
  MPI_Group_size(group, &size);
  Ranks ranks(size);
  Ranks translated(size);
  std::iota(ranks.begin(), ranks.end(), 0);
  MPI_Group_translate_ranks(group, size, ranks.data(), world, translated.data());
  return translated;
}

Ranks asked(int (*call)(MPI_Comm, MPI_Group*), MPI_Comm comm) {
  MPI_Group group = MPI_GROUP_NULL;
  works(call(comm, &group));
  return world_ranks_of(group);
}

MPI_Comm part_of_world(int color) {
  MPI_Comm comm = MPI_COMM_NULL;
  works(MPI_Comm_split(MPI_COMM_WORLD, color, rank, &comm));
  return comm;
}

int sum_of_ranks(MPI_Comm comm) {
  int sum = 0;
  works(MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, comm));
  return sum;
}

void acknowledging() {
  MPI_Comm world = MPI_COMM_WORLD;
  int word = 0;
  int early_word = 0;
  MPI_Request early = MPI_REQUEST_NULL;
  MPI_Irecv(&early_word, 1, MPI_INT, MPI_ANY_SOURCE, 1, world, &early);
  lose(4);
  lose(1);
  expect(asked(MPIX_Comm_get_failed, world) == Ranks{4, 1} &&
         asked(MPIX_Comm_failure_get_acked, world).empty());
  gives(MPI_Send(&word, 1, MPI_INT, 4, 0, world), MPIX_ERR_PROC_FAILED);
  gives(MPI_Recv(&word, 1, MPI_INT, 1, 0, world, MPI_STATUS_IGNORE), MPIX_ERR_PROC_FAILED);
  gives(MPI_Recv(&word, 1, MPI_INT, MPI_ANY_SOURCE, 0, world, MPI_STATUS_IGNORE), MPIX_ERR_PROC_FAILED);
  gives(MPI_Probe(MPI_ANY_SOURCE, 0, world, MPI_STATUS_IGNORE), MPIX_ERR_PROC_FAILED);
  gives(MPI_Bcast(&word, 1, MPI_INT, 0, world), MPIX_ERR_PROC_FAILED);
  gives(MPI_Wait(&early, MPI_STATUS_IGNORE), MPIX_ERR_PROC_FAILED_PENDING);

  int count = -1;
  works(MPIX_Comm_ack_failed(world, 1, &count));
  expect(count == 1 && asked(MPIX_Comm_failure_get_acked, world) == Ranks{4});
  MPI_Status status{};
  gives(MPI_Waitall(1, &early, &status), MPI_ERR_IN_STATUS);
  gives(status.MPI_ERROR, MPIX_ERR_PROC_FAILED_PENDING);
  MPI_Request cancelled = MPI_REQUEST_NULL;
  MPI_Irecv(&word, 1, MPI_INT, MPI_ANY_SOURCE, 2, world, &cancelled);
  MPI_Cancel(&cancelled);
  works(MPI_Wait(&cancelled, MPI_STATUS_IGNORE));

  if (rank != 5) works(MPIX_Comm_failure_ack(world));
  int flag = ~(1 << rank);
  gives(MPIX_Comm_agree(world, &flag), MPIX_ERR_PROC_FAILED);
  expect(flag == ~0b101101);
  works(MPIX_Comm_ack_failed(world, 100, &count));
  works(MPIX_Comm_ack_failed(world, 0, &count));
  expect(count == 2);
  gives(MPIX_Comm_ack_failed(world, -1, &count), MPI_ERR_ARG);
  works(MPIX_Comm_agree(world, &flag));

  const std::array next{2, -1, 3, 5, -1, 0};
  works(MPI_Send(&next[rank], 1, MPI_INT, next[rank], 1, world));
  works(MPI_Wait(&early, MPI_STATUS_IGNORE));
  expect(early_word == rank && early == MPI_REQUEST_NULL);
  gives(MPI_Barrier(world), MPIX_ERR_PROC_FAILED);

  MPI_Comm smaller = MPI_COMM_NULL;
  works(MPIX_Comm_shrink(world, &smaller));
  expect(asked(MPI_Comm_group, smaller) == Ranks{0, 2, 3, 5} && sum_of_ranks(smaller) == 10);
  gives(MPI_Send(&word, 1, MPI_INT, 4, 0, smaller), MPI_ERR_RANK);
}

void bystanders() {
  MPI_Comm comm = part_of_world(rank == 5 ? 1 : 0);
  int word = -1;
  MPI_Request wildcard = MPI_REQUEST_NULL;
  MPI_Irecv(&word, 1, MPI_INT, MPI_ANY_SOURCE, 0, comm, &wildcard);
  lose(5);
  works(MPI_Ssend(&rank, 1, MPI_INT, (rank + 1) % 5, 0, comm));
  works(MPI_Wait(&wildcard, MPI_STATUS_IGNORE));
  expect(word == (rank + 4) % 5 && asked(MPIX_Comm_get_failed, comm).empty());
  works(
      MPI_Sendrecv_replace(&word, 1, MPI_INT, (rank + 1) % 5, 1, MPI_ANY_SOURCE, 1, comm, MPI_STATUS_IGNORE));
  for (int round = 0; round < 40; ++round) expect(sum_of_ranks(comm) == 10);

  int* counter = nullptr;
  MPI_Win window = MPI_WIN_NULL;
  works(
      MPI_Win_allocate(sizeof(int), sizeof(int), MPI_INFO_NULL, comm, static_cast<void*>(&counter), &window));
  *counter = 0;
  works(MPI_Win_fence(MPI_MODE_NOSUCCEED, window));
  for (int round = 0; round < 10; ++round) {
    works(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window));
    works(MPI_Accumulate(&rank, 1, MPI_INT, 0, 0, 1, MPI_INT, MPI_SUM, window));
    ::usleep(500);
    works(MPI_Win_unlock(0, window));
  }
  works(MPI_Win_fence(0, window));
  expect(*counter == (rank == 0 ? 100 : 0));
  works(MPI_Win_free(&window));
}

void revoking() {
  MPI_Comm comm = part_of_world(0);
  for (int round = 0; round < 40; ++round) sum_of_ranks(comm);
  int is_revoked = 1;
  works(MPIX_Comm_is_revoked(comm, &is_revoked));
  expect(is_revoked == 0);
  std::vector<int> large(1 << 18);
  int word = 0;
  std::array<MPI_Request, 2> requests{};
  MPI_Irecv(&word, 1, MPI_INT, MPI_ANY_SOURCE, 7, comm, requests.data());
  MPI_Isend(large.data(), 1 << 18, MPI_INT, (rank + 1) % 6, 8, comm, &requests[1]);
  meet();

  if (rank == 0) gives(MPI_Recv(&word, 1, MPI_INT, 1, 0, comm, MPI_STATUS_IGNORE), MPIX_ERR_REVOKED);
  if (rank == 1) gives(MPI_Ssend(&word, 1, MPI_INT, 2, 0, comm), MPIX_ERR_REVOKED);
  if (rank == 2) gives(MPI_Barrier(comm), MPIX_ERR_REVOKED);
  if (rank == 3) gives(MPI_Probe(MPI_ANY_SOURCE, 9, comm, MPI_STATUS_IGNORE), MPIX_ERR_REVOKED);
  if (rank == 4) works(::usleep(20'000) + MPIX_Comm_revoke(comm));
  while (is_revoked == 0) works(MPIX_Comm_is_revoked(comm, &is_revoked));

  for (MPI_Request& request : requests) gives(MPI_Wait(&request, MPI_STATUS_IGNORE), MPIX_ERR_REVOKED);
  gives(MPI_Send(&word, 1, MPI_INT, 0, 0, comm), MPIX_ERR_REVOKED);
  gives(MPI_Send(&word, 1, MPI_INT, MPI_PROC_NULL, 0, comm), MPIX_ERR_REVOKED);
  gives(MPI_Recv(&word, 1, MPI_INT, MPI_PROC_NULL, 0, comm, MPI_STATUS_IGNORE), MPIX_ERR_REVOKED);
  gives(MPI_Sendrecv_replace(&word, 1, MPI_INT, MPI_PROC_NULL, 0, MPI_PROC_NULL, 0, comm, MPI_STATUS_IGNORE),
        MPIX_ERR_REVOKED);
  for (const int count : {0, 1}) gives(MPI_Bcast(&word, count, MPI_INT, rank, comm), MPIX_ERR_REVOKED);
  gives(MPI_Allreduce(&rank, &word, 0, MPI_INT, MPI_SUM, comm), MPIX_ERR_REVOKED);
  MPI_Comm other = MPI_COMM_NULL;
  gives(MPI_Comm_dup(comm, &other), MPIX_ERR_REVOKED);
  expect(sum_of_ranks(MPI_COMM_WORLD) == 15);

  std::array flags{~(1 << rank), rank == 3 ? 6 : 3};
  for (const int which : {0, 1}) works(MPIX_Comm_iagree(comm, &flags[which], &requests[which]));
  works(MPIX_Comm_shrink(comm, &other));
  works(MPI_Comm_free(&comm));
  works(MPI_Waitall(2, requests.data(), MPI_STATUSES_IGNORE));
  expect(flags == std::array{~63, 2} && sum_of_ranks(other) == 15);
}

// Only two of the ranks ever hear of a fault, and all must still choose the same algorithms.
void private_trouble() {
  MPI_Comm pair = part_of_world(rank / 2);
  if (rank < 2) works(MPIX_Comm_revoke(pair));
  for (int root = 0; root < 6; ++root) {
    int word = rank;
    works(MPI_Bcast(&word, 0, MPI_INT, root, MPI_COMM_WORLD));
    works(MPI_Bcast(&word, 1, MPI_INT, root, MPI_COMM_WORLD));
    expect(word == root && sum_of_ranks(MPI_COMM_WORLD) == 15);
  }
}

// Rank 0 would tell just 1, 2 and 4.
void gaps() {
  MPI_Comm comm = part_of_world(0);
  if (rank == 2 || rank == 4) MPI_Comm_free(&comm);
  lose(1);
  int word = 0;
  if (rank == 0) works(MPIX_Comm_revoke(comm));
  if (rank == 3 || rank == 5)
    gives(MPI_Recv(&word, 1, MPI_INT, 0, 0, comm, MPI_STATUS_IGNORE), MPIX_ERR_REVOKED);
}

void two_sides() {
  const bool is_low = rank < 2;
  MPI_Comm both = MPI_COMM_NULL;
  works(MPI_Intercomm_create(part_of_world(is_low ? 0 : 1), 0, MPI_COMM_WORLD, is_low ? 2 : 0, 0, &both));
  lose(2);
  expect(asked(MPIX_Comm_get_failed, both) == (is_low ? Ranks{2} : Ranks{}));
  int flag = ~(1 << rank);
  gives(MPIX_Comm_agree(both, &flag), MPIX_ERR_PROC_FAILED);
  expect(flag == (is_low ? ~0b111000 : ~0b11));
  works(MPIX_Comm_failure_ack(both));
  works(MPIX_Comm_agree(both, &flag));
  MPI_Comm smaller = MPI_COMM_NULL;
  works(MPIX_Comm_shrink(both, &smaller));
  expect(asked(MPI_Comm_remote_group, smaller) == (is_low ? Ranks{3, 4, 5} : Ranks{0, 1}));
  expect(sum_of_ranks(smaller) == (is_low ? 12 : 1));
}

void windows() {
  int cell = 0;
  MPI_Win window = MPI_WIN_NULL;
  works(MPI_Win_create(&cell, sizeof cell, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window));
  MPI_Win_set_errhandler(window, MPI_ERRORS_RETURN);
  if (rank == 3) works(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window));
  lose(3);
  gives(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window), MPIX_ERR_PROC_FAILED);
  gives(MPI_Win_fence(0, window), MPIX_ERR_PROC_FAILED);
  if (rank == 1) {
    meet();
    works(MPI_Win_lock(MPI_LOCK_SHARED, 2, MPI_MODE_NOCHECK, window));
    works(MPI_Put(&rank, 1, MPI_INT, 2, 0, 1, MPI_INT, window));
    gives(MPI_Win_flush(2, window), MPIX_ERR_PROC_FAILED);  // Rank 2 has freed it.
  }
  gives(MPI_Win_free(&window), MPIX_ERR_PROC_FAILED);
  if (rank != 1) meet();
  expect(window == MPI_WIN_NULL && cell == 0);
}

// The three lowest ranks die by a timer, at any instruction. Each survivor must have seen the same history.
void dying_leaders() {
  meet();
  weft::sim::Dice dice(seed * 6 + rank);
  const itimerval fuse{.it_value = {.tv_usec = static_cast<long>(1 + 3000 * rank + dice.below(6000))}};
  if (rank < 3) ::setitimer(ITIMER_REAL, &fuse, nullptr);
  MPI_Comm comm = MPI_COMM_WORLD;
  std::uint64_t history = 0;
  for (int size = 6; size > 3; MPI_Comm_size(comm, &size)) {
    int flag = static_cast<int>(dice.next() | dice.next() | dice.next());
    const int code = MPIX_Comm_agree(comm, &flag);
    history = history * 1'000'003 + static_cast<unsigned>(flag) + code;
    if (code != MPI_SUCCESS) works(MPIX_Comm_shrink(comm, &comm));
  }
  std::array<std::uint64_t, 3> histories{};
  works(MPI_Allgather(&history, 1, MPI_UINT64_T, histories.data(), 1, MPI_UINT64_T, comm));
  expect(histories == std::array{history, history, history});
}

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string, void (*)()> scenes{{"acknowledging", acknowledging},
                                                 {"bystanders", bystanders},
                                                 {"revoking", revoking},
                                                 {"gaps", gaps},
                                                 {"private_trouble", private_trouble},
                                                 {"two_sides", two_sides},
                                                 {"windows", windows},
                                                 {"dying_leaders", dying_leaders}};
  if (argc != 3 || !scenes.contains(argv[1])) return 2;
  seed = std::stoull(argv[2]);
  MPI_Init(nullptr, nullptr);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  scenes.at(argv[1])();
  if (MPI_Finalize() == MPI_SUCCESS && mistakes == 0) std::puts("fine");
}
