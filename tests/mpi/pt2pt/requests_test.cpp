#include <algorithm>
#include <array>
#include <numeric>

#include "mpi/harness/harness.hpp"

namespace weft::test {
namespace {

using List = std::vector<int>;

void expect_empty(const MPI_Status& status) {
  EXPECT_EQ(status.MPI_SOURCE, MPI_ANY_SOURCE);
  EXPECT_EQ(status.MPI_TAG, MPI_ANY_TAG);
  EXPECT_EQ(count_of(status, MPI_BYTE), 0);
  EXPECT_FALSE(was_cancelled(status));
}

// Request i receives one integer with tag i from the previous rank.
class Requests : public Ranks {
 protected:
  static constexpr int slots = 4;

  Requests() {
    requests.fill(MPI_REQUEST_NULL);
    values.fill(-1);
  }

  void post(const List& tags) {
    for (const int tag : tags) MPI_Irecv(&values[tag], 1, MPI_INT, previous, tag, world, &requests[tag]);
  }

  // On return, these messages have arrived here, and no later ones are sent until this rank calls it again.
  void deliver(const List& tags, int length = 1) const {
    signal_to(previous);
    await_signal_from(next);
    for (const int tag : tags) MPI_Send(List(length, 10 + tag).data(), length, MPI_INT, next, tag, world);
    MPI_Sendrecv(nullptr, 0, MPI_INT, next, slots, nullptr, 0, MPI_INT, previous, slots, world,
                 MPI_STATUS_IGNORE);
  }

  List active() const {
    List tags;
    for (int tag = 0; tag < slots; ++tag) {
      if (requests[tag] != MPI_REQUEST_NULL) tags.push_back(tag);
    }
    return tags;
  }

  std::array<MPI_Request, slots> requests{};
  std::array<MPI_Status, slots> statuses{};
  std::array<int, slots> values{};
  std::array<int, slots> indices{};
  MPI_Status status{};
  int flag = -1;
  int index = -1;
  int count = -1;
};

TEST_F(Requests, TestAndGetStatusReportOnlyWhatIsDone) {
  post({1});
  MPI_Test(&requests[1], &flag, &status);
  EXPECT_EQ(flag, 0);
  MPI_Request_get_status(requests[1], &flag, &status);
  EXPECT_EQ(flag, 0);
  deliver({1});
  MPI_Request_get_status(requests[1], &flag, &status);
  EXPECT_EQ(flag, 1);
  EXPECT_EQ(status.MPI_TAG, 1);
  MPI_Test(&requests[1], &flag, MPI_STATUS_IGNORE);
  EXPECT_EQ(flag, 1);
  EXPECT_EQ(active(), List());
  EXPECT_EQ(values[1], 11);
}

TEST_F(Requests, TestallCompletesAllOrNone) {
  post({0, 2});
  deliver({0});
  MPI_Testall(slots, requests.data(), &flag, statuses.data());
  EXPECT_EQ(flag, 0);
  EXPECT_EQ(active(), (List{0, 2}));
  deliver({2});
  MPI_Testall(slots, requests.data(), &flag, statuses.data());
  EXPECT_EQ(flag, 1);
  EXPECT_EQ(active(), List());
  EXPECT_EQ(statuses[2].MPI_TAG, 2);
  expect_empty(statuses[1]);
}

TEST_F(Requests, AnyCompletesOneAtATime) {
  post({1, 3});
  MPI_Testany(slots, requests.data(), &index, &flag, &status);
  EXPECT_EQ(std::pair(flag, index), std::pair(0, int{MPI_UNDEFINED}));
  deliver({3});
  MPI_Waitany(slots, requests.data(), &index, &status);
  EXPECT_EQ(std::pair(index, status.MPI_TAG), std::pair(3, 3));
  EXPECT_EQ(active(), List{1});
  deliver({1});
  MPI_Testany(slots, requests.data(), &index, &flag, &status);
  EXPECT_EQ(std::pair(flag, index), std::pair(1, 1));
  EXPECT_EQ(values, (std::array{-1, 11, -1, 13}));
}

TEST_F(Requests, SomeCompletesAllThatAreDone) {
  post({0, 1, 3});
  MPI_Testsome(slots, requests.data(), &count, indices.data(), statuses.data());
  EXPECT_EQ(count, 0);
  deliver({3, 1});
  MPI_Waitsome(slots, requests.data(), &count, indices.data(), statuses.data());
  ASSERT_EQ(count, 2);
  EXPECT_EQ((List{indices[0], indices[1], statuses[0].MPI_TAG, statuses[1].MPI_TAG}), (List{1, 3, 1, 3}));
  deliver({0});
  MPI_Testsome(slots, requests.data(), &count, indices.data(), MPI_STATUSES_IGNORE);
  EXPECT_EQ(std::pair(count, indices[0]), std::pair(1, 0));
  EXPECT_EQ(active(), List());
}

TEST_F(Requests, NullAndInactiveOnesAreDoneAndEmpty) {
  MPI_Recv_init(values.data(), 1, MPI_INT, previous, 0, world, requests.data());
  for (const int slot : {0, 1}) {
    MPI_Wait(&requests[slot], &statuses[slot]);
    expect_empty(statuses[slot]);
  }
  MPI_Waitany(slots, requests.data(), &index, &status);
  EXPECT_EQ(index, MPI_UNDEFINED);
  expect_empty(status);
  MPI_Testany(slots, requests.data(), &index, &flag, &status);
  EXPECT_EQ(std::pair(flag, index), std::pair(1, int{MPI_UNDEFINED}));
  MPI_Waitsome(slots, requests.data(), &count, indices.data(), statuses.data());
  EXPECT_EQ(count, MPI_UNDEFINED);
  MPI_Testsome(0, nullptr, &index, nullptr, MPI_STATUSES_IGNORE);
  EXPECT_EQ(index, MPI_UNDEFINED);
  EXPECT_EQ(active(), List{0});
  MPI_Request_free(requests.data());
}

TEST_F(Requests, PersistentOnesReadTheirBufferAtEachStartAndOutliveTheirType) {
  for (const int length : {1, 140'000}) {
    List sent(length);
    List received(length);
    {
      OwnedType type;
      MPI_Type_contiguous(length, MPI_INT, type.out());
      MPI_Type_commit(type.out());
      MPI_Recv_init(received.data(), 1, type, MPI_ANY_SOURCE, MPI_ANY_TAG, world, requests.data());
      MPI_Send_init(sent.data(), 1, type, next, 2, world, &requests[1]);
    }
    for (int round = 0; round < 3; ++round) {
      std::ranges::fill(sent, rank + round);
      MPI_Startall(2, requests.data());
      MPI_Waitall(2, requests.data(), statuses.data());
      EXPECT_TRUE(received == List(length, previous + round));
      EXPECT_EQ(statuses[0].MPI_SOURCE, previous);
      EXPECT_EQ(active(), (List{0, 1}));
    }
    for (const int slot : {0, 1}) MPI_Request_free(&requests[slot]);
    EXPECT_EQ(active(), List());
  }
}

TEST_F(Requests, AFreedSendIsStillDelivered) {
  constexpr int length = 1 << 20;
  const Payload sent = payload(length, rank);
  MPI_Isend(sent.data(), length, MPI_BYTE, next, 0, world, requests.data());
  MPI_Request_free(requests.data());
  MPI_Barrier(world);
  Payload received(length);
  MPI_Recv(received.data(), length, MPI_BYTE, previous, 0, world, MPI_STATUS_IGNORE);
  EXPECT_TRUE(is_payload(received, previous));
  MPI_Barrier(world);
}

TEST_F(Requests, AnEmptyStatusHasNoError) {
  std::array<MPI_Status, 3> empty{};
  for (MPI_Status& each : empty) each.MPI_ERROR = MPI_ERR_UNKNOWN;
  int is_done = 0;
  MPI_Wait(requests.data(), empty.data());
  MPI_Request_get_status(MPI_REQUEST_NULL, &is_done, &empty[1]);
  MPI_Waitall(1, requests.data(), &empty[2]);
  for (const MPI_Status& each : empty) EXPECT_EQ(each.MPI_ERROR, MPI_SUCCESS);
}

TEST_F(Requests, ACancelledReceiveLeavesItsMessageToTheNextStart) {
  MPI_Recv_init(values.data(), 1, MPI_INT, previous, 0, world, requests.data());
  MPI_Start(requests.data());
  MPI_Cancel(requests.data());
  MPI_Wait(requests.data(), &status);
  EXPECT_TRUE(was_cancelled(status));
  deliver({0});
  EXPECT_EQ(values[0], -1);

  MPI_Start(requests.data());
  MPI_Cancel(requests.data());  // Too late.
  MPI_Wait(requests.data(), &status);
  EXPECT_FALSE(was_cancelled(status));
  EXPECT_EQ(values[0], 10);
  MPI_Request_free(requests.data());
}

TEST_F(Requests, ACancelledSendEitherArrivesOrDoesNot) {
  for (const auto start : {MPI_Isend, MPI_Issend}) {
    for (const int length : {4, 4 << 20}) {
      Payload bytes = payload(length, rank);
      start(bytes.data(), length, MPI_BYTE, next, 0, world, requests.data());
      MPI_Cancel(requests.data());
      MPI_Wait(requests.data(), &status);
      int is_sent = was_cancelled(status) ? 0 : 1;
      EXPECT_FALSE(start == MPI_Issend && is_sent != 0);

      MPI_Sendrecv_replace(&is_sent, 1, MPI_INT, next, 1, previous, 1, world, MPI_STATUS_IGNORE);
      MPI_Iprobe(previous, 0, world, &flag, MPI_STATUS_IGNORE);
      ASSERT_EQ(flag, is_sent);
      if (is_sent != 0) {
        MPI_Recv(bytes.data(), length, MPI_BYTE, previous, 0, world, MPI_STATUS_IGNORE);
        EXPECT_TRUE(is_payload(bytes, previous));
      }
      MPI_Barrier(world);
    }
  }
}

TEST_F(Requests, EachStatusOfManyHoldsItsOwnError) {
  const ReturnErrors returning;
  const std::array<std::function<int()>, 4> completions{
      [&] { return MPI_Waitall(2, requests.data(), statuses.data()); },
      [&] { return MPI_Testall(2, requests.data(), &flag, statuses.data()); },
      [&] { return MPI_Waitsome(2, requests.data(), &count, indices.data(), statuses.data()); },
      [&] { return MPI_Testsome(2, requests.data(), &count, indices.data(), statuses.data()); }};
  for (const auto& complete : completions) {
    post({0, 1});
    deliver({0, 1});
    statuses[0].MPI_ERROR = statuses[1].MPI_ERROR = MPI_ERR_UNKNOWN;
    EXPECT_EQ(complete(), MPI_SUCCESS);
    EXPECT_EQ(statuses[0].MPI_ERROR, MPI_SUCCESS);
    EXPECT_EQ(statuses[1].MPI_ERROR, MPI_SUCCESS);

    post({0, 1});
    deliver({0});
    deliver({1}, 2);
    statuses[0].MPI_ERROR = statuses[1].MPI_ERROR = MPI_ERR_UNKNOWN;
    EXPECT_TRUE(failed_with(complete(), MPI_ERR_IN_STATUS));
    EXPECT_EQ(statuses[0].MPI_ERROR, MPI_SUCCESS);
    EXPECT_EQ(class_of(statuses[1].MPI_ERROR), MPI_ERR_TRUNCATE);
    EXPECT_EQ(active(), List());
  }
}

TEST_F(Requests, ASingleStatusLeavesItsErrorFieldAlone) {
  const ReturnErrors returning;
  post({1, 2});
  deliver({1}, 2);
  status.MPI_ERROR = MPI_ERR_UNKNOWN;
  EXPECT_TRUE(
      failed_with(MPI_Waitany(slots, requests.data(), &index, &status), MPI_ERR_TRUNCATE, "MPI_Waitany"));
  EXPECT_EQ(index, 1);
  deliver({2});
  MPI_Wait(&requests[2], &status);
  EXPECT_EQ(status.MPI_ERROR, MPI_ERR_UNKNOWN);
  EXPECT_EQ(active(), List());
}

TEST_F(Requests, MisuseIsRefused) {
  const ReturnErrors returning;
  EXPECT_TRUE(failed_with(MPI_Start(requests.data()), MPI_ERR_REQUEST, "MPI_Start"));
  EXPECT_TRUE(failed_with(MPI_Request_free(requests.data()), MPI_ERR_REQUEST, "MPI_Request_free"));
  post({0});
  EXPECT_TRUE(failed_with(MPI_Start(requests.data()), MPI_ERR_REQUEST, "MPI_Start"));
  MPI_Request stale = requests[0];
  deliver({0});
  MPI_Wait(requests.data(), MPI_STATUS_IGNORE);
  EXPECT_TRUE(failed_with(MPI_Wait(&stale, MPI_STATUS_IGNORE), MPI_ERR_REQUEST, "MPI_Wait"));

  MPI_Recv_init(values.data(), 1, MPI_INT, previous, 0, world, requests.data());
  MPI_Start(requests.data());
  EXPECT_TRUE(failed_with(MPI_Start(requests.data()), MPI_ERR_REQUEST, "active"));
  deliver({0});
  MPI_Request_free(requests.data());
}

}  // namespace
}  // namespace weft::test
