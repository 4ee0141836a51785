#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <thread>

#include "mpi/harness/harness.hpp"
#include "sim/dice.hpp"

namespace weft::test {
namespace {

using CollectivePromises = Ranks;

constexpr bool is_open_mpi_abi = MPI_PROC_NULL == -2;

TEST_F(CollectivePromises, NobodyLeavesABarrierBeforeTheLastHasCome) {
  const OwnedComm comm = duplicate(world);
  for (int round = 0; round < 20; ++round) {
    const int latecomer = round % size;
    if (rank == latecomer) std::this_thread::sleep_for(std::chrono::milliseconds(2));
    double entered = MPI_Wtime();  // All ranks are really on one host, with one clock.
    MPI_Barrier(comm);
    const double left = MPI_Wtime();
    MPI_Bcast(&entered, 1, MPI_DOUBLE, latecomer, comm);
    EXPECT_GE(left, entered);
  }
}

TEST_F(CollectivePromises, AFloatingPointSumHasTheSameBitsOnEveryRankForEveryCount) {
  constexpr int most = 300'000;
  sim::Dice dice(rank);
  std::vector<double> terms(most);
  for (double& term : terms) {
    term = std::ldexp(static_cast<double>(static_cast<std::int64_t>(dice.next())),
                      static_cast<int>(dice.below(20)));
  }

  // The reference comes from the communicator's first collective, and later ones may take other paths.
  const OwnedComm comm = duplicate(world);
  std::vector<double> reference(most);
  MPI_Allreduce(terms.data(), reference.data(), most, MPI_DOUBLE, MPI_SUM, comm);
  MPI_Bcast(reference.data(), most, MPI_DOUBLE, 0, world);
  for (int round = 0; round < 4; ++round) {
    for (const int count : {1, 2, 7, 33, 500, 4099, 40'000, most}) {
      const int first = std::min(round * 11, most - count);
      std::vector<double> sums(count);
      MPI_Allreduce(&terms[first], sums.data(), count, MPI_DOUBLE, MPI_SUM, comm);
      EXPECT_TRUE(std::equal(sums.begin(), sums.end(), &reference[first])) << count << " in round " << round;
    }
  }
}

TEST_F(CollectivePromises, EveryPredefinedOperationReduces) {
  const auto term_of = [](int of_rank) { return of_rank % 5 == 4 ? 6 : 1 + of_rank % 3 * 2; };
  const std::vector<std::pair<MPI_Op, int (*)(int, int)>> operations{
      {MPI_SUM, [](int a, int b) { return a + b; }},
      {MPI_PROD, [](int a, int b) { return a * b; }},
      {MPI_MIN, [](int a, int b) { return std::min(a, b); }},
      {MPI_MAX, [](int a, int b) { return std::max(a, b); }},
      {MPI_BAND, [](int a, int b) { return a & b; }},
      {MPI_BOR, [](int a, int b) { return a | b; }},
      {MPI_BXOR, [](int a, int b) { return a ^ b; }},
      {MPI_LAND, [](int a, int b) { return int{a != 0 && b != 0}; }},
      {MPI_LOR, [](int a, int b) { return int{a != 0 || b != 0}; }},
      {MPI_LXOR, [](int a, int b) { return int{(a != 0) != (b != 0)}; }}};
  for (const auto& [op, combine] : operations) {
    std::array values{term_of(rank), rank % 2};
    std::array expected{term_of(0), 0};
    for (int other = 1; other < size; ++other) {
      expected = {combine(expected[0], term_of(other)), combine(expected[1], other % 2)};
    }
    MPI_Allreduce(MPI_IN_PLACE, values.data(), 2, MPI_INT, op, world);
    EXPECT_EQ(values, expected);
  }
}

TEST_F(CollectivePromises, LocationsGoToTheLowestRankInATie) {
  struct Located {
    double value;
    int rank;
  };
  for (const int count : {1, 50'000}) {
    const std::vector ours(count, Located{std::floor(rank / 2.0), rank});
    std::vector<Located> least(count);
    std::vector<Located> greatest(count);
    MPI_Allreduce(ours.data(), least.data(), count, MPI_DOUBLE_INT, MPI_MINLOC, world);
    MPI_Allreduce(ours.data(), greatest.data(), count, MPI_DOUBLE_INT, MPI_MAXLOC, world);
    EXPECT_EQ(std::pair(least.back().value, least.back().rank), std::pair(0.0, 0));
    EXPECT_EQ(std::pair(greatest.back().value, greatest.back().rank),
              std::pair(std::floor(last / 2.0), last / 2 * 2));
  }
}

TEST_F(CollectivePromises, ArgumentsForTheRootAreIgnoredElsewhere) {
  std::vector<int> all(size);
  int* const buffer = rank == last ? all.data() : nullptr;
  const int count = rank == last ? 1 : -1;
  const MPI_Datatype type = rank == last ? MPI_INT : MPI_DATATYPE_NULL;
  int returned = -1;
  MPI_Gather(&next, 1, MPI_INT, buffer, count, type, last, world);
  MPI_Scatter(buffer, count, type, &returned, 1, MPI_INT, last, world);
  EXPECT_EQ(returned, next);
  MPI_Reduce(&rank, buffer, 1, MPI_INT, MPI_MAX, last, world);
  EXPECT_EQ(all[0], rank == last ? last : 0);
}

TEST_F(CollectivePromises, AnAllToAllWithRoomToSpareMovesOnlyWhatIsSent) {
  const OwnedComm comm = duplicate(world);
  const std::vector<int> sent(size + 1, rank);
  std::vector<int> expected;
  for (int from = 0; from < size; ++from) expected.insert(expected.end(), {from, -1});
  for (int round = 0; round < 12; ++round) {
    std::vector<int> received(expected.size(), -1);
    MPI_Alltoall(sent.data(), 1, MPI_INT, received.data(), 2, MPI_INT, comm);
    EXPECT_EQ(received, expected) << "in round " << round;
  }
}

TEST_F(CollectivePromises, AFirstCallArrivesThoughOneRankHasFarMoreRoom) {
  const int room = rank == last ? 300'000 / sizeof(int) : 1;
  std::vector<int> received(static_cast<std::size_t>(room) * size, rank);
  MPI_Bcast(received.data(), room, MPI_INT, 0, duplicate(world));
  EXPECT_EQ(received[0], 0);

  const std::vector<int> sent(size, rank + 1);
  MPI_Alltoall(sent.data(), 1, MPI_INT, received.data(), room, MPI_INT, duplicate(world));
  for (int from = 0; from < size; ++from)
    EXPECT_EQ(received[static_cast<std::size_t>(from) * room], from + 1);
}

TEST_F(CollectivePromises, OneOfNoDataKeepsRanksInStepHoweverEachSaysNothing) {
  const OwnedComm comm = duplicate(world);
  OwnedType hollow;
  MPI_Type_contiguous(0, MPI_INT, hollow.out());
  MPI_Type_commit(hollow.out());
  for (int round = 0; round < 12; ++round) {
    const bool is_plain = (rank + round) % 2 == 0;
    const int count = is_plain ? 0 : 3;
    const MPI_Datatype type = is_plain ? MPI_INT : hollow.get();
    int in = 1;
    int out = -1;
    MPI_Bcast(&out, count, type, round % size, comm);
    MPI_Allgather(&in, count, type, &out, count, type, comm);
    MPI_Alltoall(&in, count, type, &out, count, type, comm);
    MPI_Allreduce(is_plain ? &in : MPI_IN_PLACE, &out, 0, MPI_INT, MPI_SUM, comm);
    EXPECT_EQ(out, -1);
    MPI_Allreduce(&in, &out, 1, MPI_INT, MPI_SUM, comm);
    EXPECT_EQ(out, size);
    out = rank + round;
    MPI_Bcast(&out, 1, MPI_INT, last, comm);
    EXPECT_EQ(out, last + round);
  }
}

TEST_F(CollectivePromises, OneOfNoDataStillHasItsArgumentsChecked) {
  const ReturnErrors returning;
  double value = 0;
  EXPECT_TRUE(failed_with(MPI_Bcast(&value, 0, MPI_DOUBLE, size, world), MPI_ERR_ROOT, "root is"));
  EXPECT_TRUE(failed_with(MPI_Allreduce(MPI_IN_PLACE, &value, 0, MPI_DOUBLE, MPI_BXOR, world), MPI_ERR_OP,
                          "MPI_BXOR"));
  EXPECT_TRUE(
      failed_with(MPI_Alltoall(&value, 0, MPI_INT, &value, -1, MPI_INT, world), MPI_ERR_COUNT, "is -1"));
}

TEST_F(CollectivePromises, OneBufferForInputAndResultIsTakenOnlyWhereOpenMpiTakesIt) {
  const ReturnErrors returning;
  const auto expect = [](int code, int result, int expected) {
    if (is_open_mpi_abi) {
      EXPECT_EQ(std::pair(code, result), std::pair(int{MPI_SUCCESS}, expected));
    } else {
      EXPECT_TRUE(failed_with(code, MPI_ERR_BUFFER, "MPI_IN_PLACE"));
    }
  };
  std::vector<int> values;
  const auto ones = [&] { return (values = std::vector(size, 1)).data(); };
  int* both = ones();
  int code = MPI_Allreduce(both, both, 1, MPI_INT, MPI_SUM, world);
  expect(code, *both, size);
  both = ones();
  code = MPI_Scan(both, both, 1, MPI_INT, MPI_SUM, world);
  expect(code, *both, rank + 1);
  both = ones();
  code = MPI_Reduce_scatter_block(both, both, 1, MPI_INT, MPI_SUM, world);
  expect(code, *both, size);
  both = ones();
  code = MPI_Reduce_scatter(both, both, std::vector(size, 1).data(), MPI_INT, MPI_SUM, world);
  expect(code, *both, size);
  if (!is_open_mpi_abi) return;  // Rank 0 has no result buffer to refuse, so it would go on alone.
  both = ones();
  code = MPI_Exscan(both, both, 1, MPI_INT, MPI_SUM, world);
  expect(code, *both, std::max(rank, 1));
}

TEST_F(CollectivePromises, MessagesMoveDuringACollectiveAndAreNotMistakenForIts) {
  constexpr int length = 1 << 20;
  const OwnedComm comm = duplicate(world);
  for (int round = 0; round < 12; ++round) {
    Payload received(length);
    MPI_Request request = MPI_REQUEST_NULL;
    if (rank == last)
      MPI_Irecv(received.data(), length, MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &request);
    MPI_Barrier(comm);
    if (rank == 0) MPI_Ssend(payload(length, round).data(), length, MPI_BYTE, last, 0, comm);
    MPI_Barrier(comm);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    EXPECT_TRUE(rank != last || is_payload(received, round));
  }
}

TEST_F(CollectivePromises, WrongArgumentsAreNamedAndLeaveTheCommunicatorUsable) {
  const ReturnErrors returning;
  double in = 1;
  double out = 0;
  EXPECT_TRUE(failed_with(MPI_Bcast(&in, 1, MPI_DOUBLE, 99, world), MPI_ERR_ROOT, "MPI_Bcast: root is 99"));
  EXPECT_TRUE(
      failed_with(MPI_Allreduce(&in, &out, -2, MPI_DOUBLE, MPI_SUM, world), MPI_ERR_COUNT, "count is -2"));
  EXPECT_TRUE(failed_with(MPI_Allreduce(&in, &out, 1, MPI_DOUBLE, MPI_BXOR, world), MPI_ERR_OP, "MPI_BXOR"));
  EXPECT_TRUE(failed_with(MPI_Scan(&in, &out, 1, MPI_DOUBLE, MPI_OP_NULL, world), MPI_ERR_OP, "op is"));
  EXPECT_TRUE(
      failed_with(MPI_Allreduce(&in, &in, 2, MPI_FLOAT, MPI_SUM, world), MPI_ERR_BUFFER, "MPI_IN_PLACE"));
  EXPECT_TRUE(failed_with(MPI_Allreduce(&in, MPI_IN_PLACE, 1, MPI_DOUBLE, MPI_SUM, world), MPI_ERR_BUFFER,
                          "recvbuf"));
  EXPECT_EQ(MPI_Allreduce(&in, &out, 1, MPI_DOUBLE, MPI_SUM, world), MPI_SUCCESS);
  EXPECT_EQ(out, size);
}

}  // namespace
}  // namespace weft::test
