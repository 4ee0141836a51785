#include <thread>

#include "mpi/harness/harness.hpp"

namespace weft::test {
namespace {

// On a communicator that has seen use, where a host's ranks have their board.
class BroadcastsToAPair : public Ranks {
 protected:
  BroadcastsToAPair() {
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    for (int round = 0; round < 10; ++round) expect_to_arrive(8, round);
  }

  void expect_to_arrive(std::size_t length, int round, int root = 0) const {
    Payload data = payload(length, rank == root ? round : round + 1);
    EXPECT_EQ(MPI_Bcast(data.data(), static_cast<int>(length), MPI_BYTE, root, comm), MPI_SUCCESS);
    EXPECT_TRUE(is_payload(data, round)) << length << " bytes in round " << round;
  }

  static void dawdle() { std::this_thread::sleep_for(std::chrono::milliseconds(20)); }

  const OwnedComm comm = duplicate(world);
};

TEST_F(BroadcastsToAPair, AreNotOverwrittenByARootThatRunsAhead) {
  for (const auto& [length, rounds] : {std::pair{8, 300}, {105, 300}, {20'000, 60}}) {
    if (rank == last) dawdle();
    for (int round = 0; round < rounds; ++round) expect_to_arrive(length, round);
  }
}

TEST_F(BroadcastsToAPair, WakeRanksThatHaveFallenAsleep) {
  for (const int root : {0, 1, last}) {
    if (rank == root) dawdle();
    expect_to_arrive(8, root, root);
  }
}

TEST_F(BroadcastsToAPair, AreCutShortWithAnErrorWhereRoomIsLackingAndLaterOnesArrive) {
  for (const auto& [sent, room] :
       {std::pair{16, 8}, {5000, 8}, {300'000, 100'000}, {1'500'000, 100'000}, {1'500'000, 1'400'000}}) {
    // The last rank passes nothing on.
    Payload data = payload(sent, rank == 0 ? 1 : 2);
    const int code = MPI_Bcast(data.data(), rank == last ? room : sent, MPI_BYTE, 0, comm);
    Payload expected = payload(sent, 1);
    if (rank == last) {
      EXPECT_TRUE(failed_with(code, MPI_ERR_TRUNCATE, "room for " + std::to_string(room)));
      const Payload untouched = payload(sent, 2);
      std::copy(untouched.begin() + room, untouched.end(), expected.begin() + room);
    }
    EXPECT_TRUE(data == expected);
    expect_to_arrive(1000, sent);
  }
}

TEST_F(BroadcastsToAPair, LeaveSpareRoomAsItWas) {
  constexpr int room = 1'500'000;
  for (const auto& [sent, root] : {std::pair{5000, 0}, {5000, last}, {1'400'000, 0}, {1'400'000, last}}) {
    Payload data = payload(room, rank == root ? 1 : 2);
    Payload expected = data;
    std::copy_n(payload(room, 1).begin(), sent, expected.begin());
    // Some of the even ranks pass the data on to ones with the right count.
    const int count = rank != root && rank % 2 == 0 ? room : sent;
    EXPECT_EQ(MPI_Bcast(data.data(), count, MPI_BYTE, root, comm), MPI_SUCCESS);
    EXPECT_TRUE(data == expected) << sent << " bytes from " << root;
  }
}

}  // namespace
}  // namespace weft::test
