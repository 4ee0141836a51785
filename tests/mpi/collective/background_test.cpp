#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cmath>
#include <numeric>
#include <thread>

#include "mpi/harness/harness.hpp"
#include "sim/dice.hpp"

namespace weft::test {
namespace {

using namespace std::chrono_literals;
using PendingCollectives = Ranks;
using PendingCollectivesOfAPair = Ranks;

void wait_for(MPI_Request& request) { MPI_Wait(&request, MPI_STATUS_IGNORE); }

std::thread::id operator_thread;

// It asks about its datatype, as a generic operator does.
void add_ints(void* in, void* in_out, int* count, MPI_Datatype* type) {
  operator_thread = std::this_thread::get_id();
  int bytes = 0;
  MPI_Type_size(*type, &bytes);
  for (std::size_t at = 0; at < *count * (bytes / sizeof(int)); ++at) {
    static_cast<int*>(in_out)[at] += static_cast<int*>(in)[at];
  }
}

TEST_F(PendingCollectives, FinishWhileEveryRankComputes) {
  for (const int count : {1, 300'000}) {
    const std::vector<int> ones(count, 1);
    std::vector<int> sums(count);
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Iallreduce(ones.data(), sums.data(), count, MPI_INT, MPI_SUM, world, &request);
    const auto is_summed = [&](int& sum) { return std::atomic_ref(sum).load() == size; };
    const auto deadline = std::chrono::steady_clock::now() + 60s;
    while (!std::ranges::all_of(sums, is_summed) && std::chrono::steady_clock::now() < deadline) {
      std::this_thread::sleep_for(1ms);
    }
    EXPECT_TRUE(std::ranges::all_of(sums, is_summed));
    wait_for(request);
  }
}

TEST_F(PendingCollectives, OutliveTheirArgumentsAndCallAnOperatorOnlyOnTheProgramsThread) {
  std::array values{rank, 1};
  std::vector<int> gathered(2UL * size, -1);
  const std::array ours{rank, next};
  std::array<MPI_Request, 2> requests{};
  operator_thread = std::this_thread::get_id();
  {
    const OwnedComm comm = duplicate(world);
    OwnedType pair;
    MPI_Type_contiguous(2, MPI_INT, pair.out());
    MPI_Type_commit(pair.out());
    OwnedOp op;
    MPI_Op_create(add_ints, 1, op.out());
    std::vector<int> counts(size, 1);
    std::vector<int> places(size);
    std::iota(places.rbegin(), places.rend(), 0);
    if (rank == 0) std::this_thread::sleep_for(10ms);
    MPI_Iallreduce(MPI_IN_PLACE, values.data(), 1, pair, op, comm, requests.data());
    MPI_Allgatherv_init(ours.data(), 1, pair, gathered.data(), counts.data(), places.data(), pair, comm,
                        MPI_INFO_NULL, &requests[1]);
    std::ranges::fill(counts, -1);
    std::ranges::fill(places, -1);
  }
  MPI_Start(&requests[1]);
  std::this_thread::sleep_for(30ms);  // The helper thread takes over.
  EXPECT_EQ(operator_thread, std::this_thread::get_id());
  MPI_Waitall(2, requests.data(), MPI_STATUSES_IGNORE);
  MPI_Request_free(&requests[1]);
  EXPECT_EQ(values, (std::array{size * last / 2, size}));
  EXPECT_EQ(std::pair(gathered.front(), gathered.back()), std::pair(last, 1 % size));
}

TEST_F(PendingCollectives, MoveOnDuringOtherCalls) {
  OwnedOp op;
  MPI_Op_create(add_ints, 1, op.out());
  int sum = 1;
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Iallreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, op, world, &request);
  // Each rank waits only once the one before it has the result, which takes them all.
  if (rank != 0) await_signal_from(previous);
  wait_for(request);
  if (rank != last) signal_to(next);
  EXPECT_EQ(sum, size);
}

TEST_F(PendingCollectives, MayBeThousands) {
  constexpr int many = 2000;
  std::vector<int> sums(many);
  std::iota(sums.begin(), sums.end(), 0);
  std::vector<MPI_Request> requests(many);
  for (int at = 0; at < many; ++at) {
    MPI_Iallreduce(MPI_IN_PLACE, &sums[at], 1, MPI_INT, MPI_SUM, world, &requests[at]);
  }
  for (int at = many; at-- > 0;) {
    wait_for(requests[at]);
    EXPECT_EQ(sums[at], at * size);
  }
}

TEST_F(PendingCollectives, GiveTheBitsOfTheBlockingForm) {
  sim::Dice dice(rank);
  std::vector<double> terms(40'000);
  for (double& term : terms) {
    term = std::ldexp(static_cast<double>(dice.next()), static_cast<int>(dice.below(20)));
  }
  for (const int count : {40'000, 1, 500}) {  // The first call sets up the board.
    std::vector<double> now(count);
    std::vector<double> later(count);
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Iallreduce(terms.data(), later.data(), count, MPI_DOUBLE, MPI_SUM, world, &request);
    MPI_Allreduce(terms.data(), now.data(), count, MPI_DOUBLE, MPI_SUM, world);
    wait_for(request);
    EXPECT_TRUE(now == later) << count;
  }
}

TEST_F(PendingCollectives, ThatArePersistentStartInAnyOrderAndReadTheirBuffersAnew) {
  std::array<int, 2> terms{};
  std::array<int, 2> sums{};
  std::array<MPI_Request, 2> requests{};
  for (const int at : {0, 1}) {
    MPI_Allreduce_init(&terms[at], &sums[at], 1, MPI_INT, MPI_SUM, world, MPI_INFO_NULL, &requests[at]);
  }
  if (rank % 2 == 1) std::swap(requests[0], requests[1]);
  for (int round = 0; round < 20; ++round) {
    terms = {round, -round};
    MPI_Startall(2, requests.data());
    MPI_Waitall(2, requests.data(), MPI_STATUSES_IGNORE);
    EXPECT_EQ(sums, (std::array{round * size, -round * size}));
  }
  for (MPI_Request& request : requests) MPI_Request_free(&request);
}

TEST_F(PendingCollectivesOfAPair, DoNotWaitForTheOtherRanksToStart) {
  MPI_Request request = MPI_REQUEST_NULL;
  if (rank == 0) await_signal_from(last);
  MPI_Ibarrier(world, &request);
  if (rank == last) {
    const ReturnErrors returning;
    int is_done = 1;
    MPI_Test(&request, &is_done, MPI_STATUS_IGNORE);
    EXPECT_EQ(is_done, 0);
    EXPECT_TRUE(failed_with(MPI_Cancel(&request), MPI_ERR_REQUEST, "cannot be cancelled"));
    signal_to(0);
  }
  wait_for(request);
}

TEST_F(PendingCollectivesOfAPair, ReportTooLongAMessageToTheirOwnCommunicatorsHandler) {
  const OwnedComm comm = duplicate(world);
  MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
  const std::vector<int> sent(2UL * size);
  std::array<int, 2> received{};
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Iscatter(sent.data(), 2, MPI_INT, received.data(), rank == last ? 1 : 2, MPI_INT, 0, comm, &request);
  const int code = MPI_Wait(&request, MPI_STATUS_IGNORE);
  EXPECT_TRUE(rank != last || failed_with(code, MPI_ERR_TRUNCATE, "rank 0 sends 8 bytes"));
  EXPECT_TRUE(rank == last || code == MPI_SUCCESS);
}

}  // namespace
}  // namespace weft::test
