#include <algorithm>
#include <array>
#include <thread>

#include "mpi/harness/harness.hpp"

namespace weft::test {
namespace {

// Each rank sends to the next.
class Partitioned : public Ranks {
 protected:
  ~Partitioned() override {
    MPI_Request_free(&sending);
    MPI_Request_free(&receiving);
  }

  void prepare(int sent_parts, int sent_each, int parts, int each, MPI_Datatype type = MPI_BYTE) {
    out = payload(std::size_t{1} * sent_parts * sent_each, rank);
    MPI_Psend_init(out.data(), sent_parts, sent_each, MPI_BYTE, next, 5, world, MPI_INFO_NULL, &sending);
    MPI_Precv_init(in.data(), parts, each, type, previous, 5, world, MPI_INFO_NULL, &receiving);
    start();
  }
  void start() { MPI_Startall(2, requests.data()); }
  void finish() { MPI_Waitall(2, requests.data(), MPI_STATUSES_IGNORE); }
  bool has_arrived(int partition) const {
    int flag = -1;
    MPI_Parrived(receiving, partition, &flag);
    return flag == 1;
  }

  Payload out;
  Payload in;
  std::array<MPI_Request, 2> requests{};
  MPI_Request& sending = requests[0];
  MPI_Request& receiving = requests[1];
};

TEST_F(Partitioned, ThreadsFillRoundAfterRound) {
  constexpr int each = 200'000;
  in.resize(std::size_t{4} * each);
  prepare(4, each, 5, each / 5 * 4);
  for (int round = 0; round < 3; ++round) {
    if (round != 0) start();
    std::ranges::copy(payload(out.size(), round), out.begin());
    {
      const std::jthread other([&] { MPI_Pready_list(2, std::array{3, 0}.data(), sending); });
      MPI_Pready_range(1, 2, sending);
    }
    finish();
    EXPECT_TRUE(is_payload(in, round));
  }
}

TEST_F(Partitioned, APartitionArrivesOnceAllThatOverlapItAreReady) {
  in.resize(12);
  prepare(3, 4, 4, 3);
  MPI_Pready(2, sending);
  while (!has_arrived(3)) {
  }
  EXPECT_EQ(in[11], payload(12, previous)[11]);
  EXPECT_FALSE(has_arrived(2));
  MPI_Barrier(world);
  MPI_Pready_range(0, 1, sending);
  MPI_Status status{};
  MPI_Wait(&receiving, &status);
  EXPECT_EQ(status.MPI_SOURCE, previous);
  EXPECT_EQ(status.MPI_TAG, 5);
  EXPECT_EQ(count_of(status, MPI_BYTE), 12);
  finish();
  EXPECT_TRUE(has_arrived(0));
  EXPECT_TRUE(is_payload(in, previous));
}

TEST_F(Partitioned, TheSendersPartitionsMayCutTheReceiversElements) {
  OwnedType spread;
  MPI_Type_vector(3, 1, 2, MPI_BYTE, spread.out());
  MPI_Type_commit(spread.out());
  in.resize(10);
  prepare(3, 2, 2, 1, spread);
  MPI_Pready_list(3, std::array{2, 0, 1}.data(), sending);
  finish();
  const Payload sent = payload(6, previous);
  EXPECT_EQ(in, (Payload{sent[0], 0, sent[1], 0, sent[2], sent[3], 0, sent[4], 0, sent[5]}));
}

TEST_F(Partitioned, RequestsMatchInTheOrderInWhichTheyWereMadeAndNothingElse) {
  MPI_Psend_init(&rank, 1, 1, MPI_INT, next, 5, world, MPI_INFO_NULL, &sending);
  int unused = 0;
  MPI_Precv_init(&unused, 1, 1, MPI_INT, previous, 5, world, MPI_INFO_NULL, &receiving);
  MPI_Request_free(&sending);
  MPI_Request_free(&receiving);
  in.resize(6);
  prepare(2, 3, 1, 6);
  MPI_Pready_range(0, 1, sending);
  finish();
  EXPECT_TRUE(is_payload(in, previous));
  int found = -1;
  MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, world, &found, MPI_STATUS_IGNORE);
  EXPECT_EQ(found, 0);
}

using PartitionedReceive = Ranks;

TEST_F(PartitionedReceive, TakesNoWildcard) {
  const ReturnErrors errors;
  int value = 0;
  MPI_Request request = MPI_REQUEST_NULL;
  const auto receive = [&](int source, int tag) {
    return MPI_Precv_init(&value, 1, 1, MPI_INT, source, tag, world, MPI_INFO_NULL, &request);
  };
  EXPECT_TRUE(failed_with(receive(MPI_ANY_SOURCE, 0), MPI_ERR_RANK, "MPI_ANY_SOURCE"));
  EXPECT_TRUE(failed_with(receive(previous, MPI_ANY_TAG), MPI_ERR_TAG, "tag is"));
}

TEST_F(Partitioned, MistakesAreNamedAndLoseNothing) {
  const ReturnErrors errors;
  in.resize(4);
  prepare(3, 2, 1, 4);
  EXPECT_TRUE(failed_with(MPI_Pready(3, sending), MPI_ERR_ARG, "partition is 3, but the request has 3"));
  EXPECT_TRUE(
      failed_with(MPI_Pready_list(3, std::array{0, 1, 0}.data(), sending), MPI_ERR_ARG, "ready already"));
  EXPECT_TRUE(failed_with(MPI_Pready(0, receiving), MPI_ERR_REQUEST, "MPI_Psend_init"));
  EXPECT_TRUE(failed_with(MPI_Request_free(&sending), MPI_ERR_REQUEST, "while it is active"));
  EXPECT_EQ(MPI_Pready_range(0, 2, sending), MPI_SUCCESS);
  EXPECT_TRUE(failed_with(MPI_Wait(&receiving, MPI_STATUS_IGNORE), MPI_ERR_TRUNCATE, "have 6 bytes"));
  EXPECT_EQ(in[3], payload(6, previous)[3]);
  finish();
  EXPECT_TRUE(failed_with(MPI_Pready(0, sending), MPI_ERR_REQUEST, "not been started"));
}

}  // namespace
}  // namespace weft::test
