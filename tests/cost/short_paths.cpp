// Rank 0 runs under callgrind, which counts only its calls to MPI and writes a named profile for each batch.
// Rank 1 answers. Each spins outside MPI until it is its turn, so no call has to wait, yield or wake a peer.

#include <mpi.h>
#include <valgrind/callgrind.h>

#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <thread>

namespace {

using namespace std::chrono_literals;

constexpr int batches = 31;
constexpr int most_tries = 20;  // Of one batch.

void counted(auto calls) {
  CALLGRIND_TOGGLE_COLLECT;
  calls();
  CALLGRIND_TOGGLE_COLLECT;
}

std::int64_t last_number = 0;

/// After a millisecond's pause the helper thread takes over, and the next call has to send it away.
bool run_without_pause(int operations, auto operation) {
  operation(++last_number);
  CALLGRIND_ZERO_STATS;
  for (int i = 0; i < operations; ++i) {
    const auto start = std::chrono::steady_clock::now();
    operation(++last_number);
    if (std::chrono::steady_clock::now() - start > 500us) return false;
  }
  return true;
}

/// `operation` is given a number that it has not had before.
void profile(const char* name, int operations, auto operation) {
  for (int batch = 0; batch < batches; ++batch) {
    for (int tries = 1; tries <= most_tries; ++tries) {
      if (run_without_pause(operations, operation)) {
        CALLGRIND_DUMP_STATS_AT(name);
        break;
      }
      // On a busy machine, the two ranks' time slices can miss each other for good.
      std::this_thread::sleep_for(tries * 300us);
    }
  }
}

void expect(bool right) {
  if (!right) MPI_Abort(MPI_COMM_WORLD, 1);
}

/// The rank that has a message to receive.
using Turn = std::atomic<int>;

void await(const Turn& turn, int rank) {
  while (turn.load() != rank) {
  }
}

void ask(int operations, Turn& turn, MPI_Win window) {
  const auto await_answer = [&] {
    turn.store(1);
    await(turn, 0);
  };
  std::int64_t answer = 0;

  profile("send-recv", operations, [&](std::int64_t number) {
    counted([&] { MPI_Send(&number, 1, MPI_INT64_T, 1, 0, MPI_COMM_WORLD); });
    await_answer();
    counted([&] { MPI_Recv(&answer, 1, MPI_INT64_T, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE); });
    expect(answer == number);
  });

  profile("isend-irecv-waitall", operations, [&](std::int64_t number) {
    std::array<MPI_Request, 2> requests{};
    counted([&] {
      MPI_Irecv(&answer, 1, MPI_INT64_T, 1, 0, MPI_COMM_WORLD, requests.data());
      MPI_Isend(&number, 1, MPI_INT64_T, 1, 0, MPI_COMM_WORLD, &requests[1]);
    });
    await_answer();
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
  turn.store(1);
}

void answer(Turn& turn) {
  for (;; turn.store(0)) {
    std::int64_t number = 0;
    MPI_Status status{};
    await(turn, 1);
    MPI_Recv(&number, 1, MPI_INT64_T, 0, MPI_ANY_TAG, MPI_COMM_WORLD, &status);
    if (status.MPI_TAG != 0) return;
    MPI_Send(&number, 1, MPI_INT64_T, 0, 0, MPI_COMM_WORLD);
  }
}

}  // namespace

/// The argument is the number of operations in a batch.
int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  expect(argc == 2);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);

  Turn* turn = nullptr;
  MPI_Win shared = MPI_WIN_NULL;
  MPI_Aint size = sizeof *turn;
  int unit = 1;
  MPI_Win_allocate_shared(size, unit, MPI_INFO_NULL, MPI_COMM_WORLD, &turn, &shared);
  turn->store(0);
  MPI_Win_shared_query(shared, 1, &size, &unit, &turn);

  std::int64_t* target = nullptr;
  MPI_Win window = MPI_WIN_NULL;
  MPI_Win_allocate(sizeof *target, sizeof *target, MPI_INFO_NULL, MPI_COMM_WORLD, &target, &window);

  rank == 0 ? ask(static_cast<int>(std::strtol(argv[1], nullptr, 10)), *turn, window) : answer(*turn);

  MPI_Win_free(&window);
  MPI_Win_free(&shared);
  MPI_Finalize();
}
