// Rank 0 runs under callgrind, which counts only its calls to MPI and writes a named profile for each batch.
// Rank 1 answers. Rank 0 waits for the answer outside MPI, so no call that is counted has to wait.

#include <mpi.h>
#include <valgrind/callgrind.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <cstdlib>

namespace {

constexpr int batches = 31;

void counted(auto calls) {
  CALLGRIND_TOGGLE_COLLECT;
  calls();
  CALLGRIND_TOGGLE_COLLECT;
}

/// `operation` is given a number that it has not had before.
void profile(const char* name, int operations, auto operation) {
  static std::int64_t number = 0;
  for (int batch = 0; batch < batches; ++batch) {
    for (int i = 0; i < operations; ++i) operation(++number);
    CALLGRIND_DUMP_STATS_AT(name);
  }
}

void expect(bool right) {
  if (!right) MPI_Abort(MPI_COMM_WORLD, 1);
}

/// `answered` is the last number that rank 1 has sent back.
void ask(int operations, const std::atomic<std::int64_t>& answered, MPI_Win window) {
  const auto await_answer = [&](std::int64_t number) {
    // A yield could give the core away for so long that the helper thread takes over.
    while (answered.load() != number) {
    }
  };
  std::int64_t answer = 0;

  profile("send-recv", operations, [&](std::int64_t number) {
    counted([&] { MPI_Send(&number, 1, MPI_INT64_T, 1, 0, MPI_COMM_WORLD); });
    await_answer(number);
    counted([&] { MPI_Recv(&answer, 1, MPI_INT64_T, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE); });
    expect(answer == number);
  });

  profile("isend-irecv-waitall", operations, [&](std::int64_t number) {
    std::array<MPI_Request, 2> requests{};
    counted([&] {
      MPI_Irecv(&answer, 1, MPI_INT64_T, 1, 0, MPI_COMM_WORLD, requests.data());
      MPI_Isend(&number, 1, MPI_INT64_T, 1, 0, MPI_COMM_WORLD, &requests[1]);
    });
    await_answer(number);
    counted([&] { MPI_Waitall(2, requests.data(), MPI_STATUSES_IGNORE); });
    expect(answer == number);
  });

  MPI_Win_lock_all(0, window);
  profile("put-flush", operations, [&](std::int64_t number) {
    counted([&] {
      MPI_Put(&number, 1, MPI_INT64_T, 1, 0, 1, MPI_INT64_T, window);
      MPI_Win_flush(1, window);
    });
    MPI_Get(&answer, 1, MPI_INT64_T, 1, 0, 1, MPI_INT64_T, window);
    MPI_Win_flush(1, window);
    expect(answer == number);
  });
  MPI_Win_unlock_all(window);
  MPI_Send(nullptr, 0, MPI_INT64_T, 1, 1, MPI_COMM_WORLD);
}

/// It polls, since waking a rank that sleeps in a wait would add to the cost of the send.
void answer(std::atomic<std::int64_t>& answered) {
  for (;;) {
    std::int64_t number = 0;
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Status status{};
    MPI_Irecv(&number, 1, MPI_INT64_T, 0, MPI_ANY_TAG, MPI_COMM_WORLD, &request);
    for (int done = 0; done == 0;) MPI_Test(&request, &done, &status);
    if (status.MPI_TAG != 0) return;
    MPI_Send(&number, 1, MPI_INT64_T, 0, 0, MPI_COMM_WORLD);
    answered.store(number);
  }
}

}  // namespace

/// The argument is the number of operations in a batch.
int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  expect(argc == 2);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);

  std::atomic<std::int64_t>* answered = nullptr;
  MPI_Win shared = MPI_WIN_NULL;
  MPI_Aint size = sizeof *answered;
  int unit = 1;
  MPI_Win_allocate_shared(size, unit, MPI_INFO_NULL, MPI_COMM_WORLD, &answered, &shared);
  answered->store(0);
  MPI_Win_shared_query(shared, 1, &size, &unit, &answered);

  std::int64_t* target = nullptr;
  MPI_Win window = MPI_WIN_NULL;
  MPI_Win_allocate(sizeof *target, sizeof *target, MPI_INFO_NULL, MPI_COMM_WORLD, &target, &window);

  rank == 0 ? ask(static_cast<int>(std::strtol(argv[1], nullptr, 10)), *answered, window) : answer(*answered);

  MPI_Win_free(&window);
  MPI_Win_free(&shared);
  MPI_Finalize();
}
