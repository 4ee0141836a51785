#include <array>
#include <numeric>
#include <thread>

#include "mpi/harness/harness.hpp"

namespace weft::test {
namespace {

class MatchedProbe : public Ranks {};

TEST_F(MatchedProbe, AMessageIsKeptFromOtherReceivesWhateverItsSize) {
  for (const int bytes : {0, 8, 5000, 100'000, 1 << 20}) {
    const Payload first = payload(bytes, 1);
    const Payload second = payload(bytes, 2);
    std::array<MPI_Request, 3> requests{};
    MPI_Isend(first.data(), bytes, MPI_BYTE, next, 7, world, requests.data());
    MPI_Isend(second.data(), bytes, MPI_BYTE, next, 7, world, &requests[1]);

    MPI_Message message = MPI_MESSAGE_NULL;
    MPI_Status status{};
    MPI_Mprobe(MPI_ANY_SOURCE, 7, world, &message, &status);
    EXPECT_EQ(status.MPI_SOURCE, previous);
    EXPECT_EQ(count_of(status, MPI_BYTE), bytes);
    Payload got(bytes);
    MPI_Recv(got.data(), bytes, MPI_BYTE, previous, 7, world, MPI_STATUS_IGNORE);
    EXPECT_TRUE(is_payload(got, 2));

    MPI_Imrecv(got.data(), bytes, MPI_BYTE, &message, &requests[2]);
    EXPECT_EQ(message, MPI_MESSAGE_NULL);
    MPI_Wait(&requests[2], &status);
    EXPECT_EQ(status.MPI_TAG, 7);
    EXPECT_TRUE(is_payload(got, 1));
    MPI_Waitall(2, requests.data(), MPI_STATUSES_IGNORE);
  }
}

TEST_F(MatchedProbe, OneTestFinishesTheReceiveOfOurOwnMessage) {
  const int sent = 7;
  int got = 0;
  int is_done = 0;
  MPI_Request send = MPI_REQUEST_NULL;
  MPI_Request receive = MPI_REQUEST_NULL;
  MPI_Message message = MPI_MESSAGE_NULL;
  MPI_Issend(&sent, 1, MPI_INT, 0, 0, MPI_COMM_SELF, &send);
  MPI_Mprobe(0, 0, MPI_COMM_SELF, &message, MPI_STATUS_IGNORE);
  MPI_Imrecv(&got, 1, MPI_INT, &message, &receive);
  MPI_Test(&receive, &is_done, MPI_STATUS_IGNORE);
  EXPECT_EQ(is_done, 1);
  EXPECT_EQ(got, sent);
  MPI_Wait(&send, MPI_STATUS_IGNORE);
}

TEST_F(MatchedProbe, NobodyHasAMessageOfItsOwn) {
  MPI_Message message = MPI_MESSAGE_NULL;
  int found = -1;
  MPI_Improbe(previous, 99, world, &found, &message, MPI_STATUS_IGNORE);
  EXPECT_EQ(found, 0);
  MPI_Improbe(MPI_PROC_NULL, 99, world, &found, &message, MPI_STATUS_IGNORE);
  EXPECT_EQ(found, 1);
  EXPECT_EQ(message, MPI_MESSAGE_NO_PROC);
  MPI_Status status{};
  MPI_Mrecv(nullptr, 0, MPI_INT, &message, &status);
  EXPECT_EQ(status.MPI_SOURCE, MPI_PROC_NULL);
  EXPECT_EQ(message, MPI_MESSAGE_NULL);
}

TEST_F(MatchedProbe, TruncationGoesToTheHandlerOfTheMessagesCommunicator) {
  MPI_Message message = MPI_MESSAGE_NULL;
  {
    const OwnedComm comm = duplicate(world);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    MPI_Send("abcd", 4, MPI_CHAR, next, 0, comm);
    MPI_Mprobe(previous, 0, comm, &message, MPI_STATUS_IGNORE);
  }
  MPI_Message stale = message;
  char letter = 0;
  EXPECT_TRUE(failed_with(MPI_Mrecv(&letter, 1, MPI_CHAR, &message, MPI_STATUS_IGNORE), MPI_ERR_TRUNCATE));
  EXPECT_EQ(letter, 'a');
  const ReturnErrors errors;
  EXPECT_TRUE(failed_with(MPI_Mrecv(&letter, 1, MPI_CHAR, &stale, MPI_STATUS_IGNORE), MPI_ERR_REQUEST));
}

TEST_F(MatchedProbe, ThreadsEachGetTheMessageThatTheyMeasured) {
  constexpr int each = 50;
  std::array<int, 3> totals{};
  {
    std::vector<std::jthread> threads;
    threads.reserve(totals.size());
    for (int& total : totals) {
      threads.emplace_back([&] {
        for (int round = 0; round < each; ++round) {
          MPI_Message message = MPI_MESSAGE_NULL;
          MPI_Status status{};
          MPI_Mprobe(previous, 3, world, &message, &status);
          Payload got(count_of(status, MPI_BYTE));
          MPI_Mrecv(got.data(), count_of(status, MPI_BYTE), MPI_BYTE, &message, MPI_STATUS_IGNORE);
          EXPECT_TRUE(is_payload(got, got.size()));
          total += static_cast<int>(got.size());
        }
      });
    }
    for (int bytes = 1; bytes <= 3 * each; ++bytes)
      MPI_Send(payload(bytes, bytes).data(), bytes, MPI_BYTE, next, 3, world);
  }
  EXPECT_EQ(std::accumulate(totals.begin(), totals.end(), 0), 3 * each * (3 * each + 1) / 2);
}

}  // namespace
}  // namespace weft::test
