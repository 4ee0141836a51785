#include <array>
#include <climits>
#include <thread>

#include "mpi/harness/harness.hpp"

namespace weft::test {
namespace {

// On both sides of every size at which the protocol is likely to change.
constexpr std::array lengths{0,    1,     7,     24,    25,    56,     57,     200,    1024,   4097,
                             8192, 16385, 32768, 65536, 65537, 262144, 524288, 524289, 1048579};

using BlockingSend = int (*)(const void*, int, MPI_Datatype, int, int, MPI_Comm);
using StartingSend = int (*)(const void*, int, MPI_Datatype, int, int, MPI_Comm, MPI_Request*);

class AttachedBuffer {
 public:
  explicit AttachedBuffer(int size) : bytes_(size) { MPI_Buffer_attach(bytes_.data(), size); }
  ~AttachedBuffer() {
    void* address = nullptr;
    int size = 0;
    MPI_Buffer_detach(&address, &size);
    EXPECT_EQ(address, bytes_.data());
    EXPECT_EQ(size, std::ssize(bytes_));
  }

 private:
  Payload bytes_;
};

class Sends : public Ranks {
 protected:
  // Passes every length around the ring. The receive is posted first, as a ready send needs.
  template <class Send>
  void pass_every_length(Send send) {
    const AttachedBuffer buffer(4 << 20);
    for (const int length : lengths) {
      SCOPED_TRACE(length);
      Payload received(length + 3);
      MPI_Request request = MPI_REQUEST_NULL;
      MPI_Irecv(received.data(), length + 3, MPI_BYTE, previous, length, world, &request);
      signal_to(previous);
      await_signal_from(next);
      send(payload(length, rank).data(), length, MPI_BYTE, next, length, world);

      MPI_Status status;
      MPI_Wait(&request, &status);
      EXPECT_EQ(status.MPI_SOURCE, previous);
      EXPECT_EQ(status.MPI_TAG, length);
      EXPECT_EQ(count_of(status, MPI_BYTE), length);
      Payload expected = payload(length, previous);
      expected.resize(length + 3);
      EXPECT_TRUE(received == expected);
    }
  }

  Payload receive(int length, int source, int tag) const {
    Payload received(length);
    MPI_Recv(received.data(), length, MPI_BYTE, source, tag, world, MPI_STATUS_IGNORE);
    return received;
  }
};

TEST_F(Sends, EveryBlockingModeCarriesEveryLength) {
  for (const BlockingSend send : {MPI_Send, MPI_Ssend, MPI_Rsend, MPI_Bsend}) pass_every_length(send);
}

TEST_F(Sends, EveryNonblockingModeCarriesEveryLength) {
  for (const StartingSend start : {MPI_Isend, MPI_Issend, MPI_Irsend, MPI_Ibsend}) {
    pass_every_length([&](auto... arguments) {
      MPI_Request request = MPI_REQUEST_NULL;
      start(arguments..., &request);
      MPI_Wait(&request, MPI_STATUS_IGNORE);
      EXPECT_EQ(request, MPI_REQUEST_NULL);
    });
  }
}

TEST_F(Sends, EveryPersistentModeCarriesEveryLength) {
  for (const StartingSend prepare : {MPI_Send_init, MPI_Ssend_init, MPI_Rsend_init, MPI_Bsend_init}) {
    pass_every_length([&](auto... arguments) {
      MPI_Request request = MPI_REQUEST_NULL;
      prepare(arguments..., &request);
      MPI_Start(&request);
      MPI_Wait(&request, MPI_STATUS_IGNORE);
      MPI_Request_free(&request);
    });
  }
}

TEST_F(Sends, ThatComeBeforeTheirReceivesKeepTheirOrder) {
  std::vector<Payload> sent;
  std::vector<MPI_Request> requests;
  for (const int length : lengths) {
    const Payload& message = sent.emplace_back(payload(length, length));
    MPI_Isend(message.data(), length, MPI_BYTE, next, 0, world, &requests.emplace_back());
  }
  signal_to(next);
  await_signal_from(previous);
  for (const int length : lengths) EXPECT_TRUE(is_payload(receive(length, previous, 0), length));
  MPI_Waitall(lengths.size(), requests.data(), MPI_STATUSES_IGNORE);
}

TEST_F(Sends, ASynchronousOneWaitsForItsReceive) {
  for (const int length : {0, 8}) {
    const Payload sent = payload(length, rank);
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Issend(sent.data(), length, MPI_BYTE, next, 0, world, &request);
    MPI_Probe(previous, 0, world, MPI_STATUS_IGNORE);
    MPI_Barrier(world);
    int is_done = 1;
    MPI_Test(&request, &is_done, MPI_STATUS_IGNORE);
    EXPECT_EQ(is_done, 0);
    MPI_Barrier(world);
    EXPECT_TRUE(is_payload(receive(length, previous, 0), previous));
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  }
}

TEST_F(Sends, ABufferedOneNeedsNoReceiveAndItsRoomIsUsedAgain) {
  constexpr int length = 600'000;
  const AttachedBuffer buffer(2 * (length + MPI_BSEND_OVERHEAD));
  for (int round = 0; round < 4; ++round) {
    for (const int tag : {0, 1})
      MPI_Bsend(payload(length, round + tag).data(), length, MPI_BYTE, next, tag, world);
    for (const int tag : {1, 0}) EXPECT_TRUE(is_payload(receive(length, previous, tag), round + tag));
    signal_to(previous);
    await_signal_from(next);
  }
}

TEST_F(Sends, ABufferedOneNeedsRoom) {
  const ReturnErrors returning;
  const Payload sent(2000);
  EXPECT_TRUE(
      failed_with(MPI_Bsend(sent.data(), 2000, MPI_BYTE, next, 0, world), MPI_ERR_BUFFER, "MPI_Bsend"));
  const AttachedBuffer buffer(1000);
  EXPECT_TRUE(failed_with(MPI_Bsend(sent.data(), 2000, MPI_BYTE, next, 0, world), MPI_ERR_BUFFER, "2000"));
}

TEST_F(Sends, SendrecvShiftsARingWithoutDeadlock) {
  for (const int length : lengths) {
    Payload bytes(length);
    MPI_Status status;
    MPI_Sendrecv(payload(length, rank).data(), length, MPI_BYTE, next, INT_MAX, bytes.data(), length,
                 MPI_BYTE, previous, MPI_ANY_TAG, world, &status);
    EXPECT_TRUE(is_payload(bytes, previous));
    EXPECT_EQ(status.MPI_TAG, INT_MAX);
    MPI_Sendrecv_replace(bytes.data(), length, MPI_BYTE, previous, 1, next, 1, world, &status);
    EXPECT_TRUE(is_payload(bytes, rank));
    EXPECT_EQ(status.MPI_SOURCE, next);
  }
}

TEST_F(Sends, ATruncatedMessageFillsOnlyItsBufferAndHarmsNoOther) {
  const ReturnErrors returning;
  for (const int length : lengths) {
    SCOPED_TRACE(length);
    const int room = length / 2;
    Payload received(length + 1);
    MPI_Status status;
    const int code = MPI_Sendrecv(payload(length + 1, rank).data(), length + 1, MPI_BYTE, next, 4,
                                  received.data(), room, MPI_BYTE, previous, 4, world, &status);
    EXPECT_TRUE(failed_with(code, MPI_ERR_TRUNCATE, std::to_string(length + 1)));
    EXPECT_EQ(status.MPI_SOURCE, previous);
    Payload expected = payload(room, previous);
    expected.resize(length + 1);
    EXPECT_TRUE(received == expected);
  }
}

TEST_F(Sends, ToProcNullDoNothing) {
  for (const BlockingSend send : {MPI_Send, MPI_Ssend, MPI_Rsend, MPI_Bsend}) {
    EXPECT_EQ(send(&rank, 1, MPI_INT, MPI_PROC_NULL, 0, world), MPI_SUCCESS);
  }
  int untouched = 5;
  int found = 0;
  std::array<MPI_Status, 5> statuses{};
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Recv(&untouched, 1, MPI_INT, MPI_PROC_NULL, 0, world, statuses.data());
  MPI_Irecv(&untouched, 1, MPI_INT, MPI_PROC_NULL, 0, world, &request);
  MPI_Wait(&request, &statuses[1]);
  MPI_Sendrecv_replace(&untouched, 1, MPI_INT, MPI_PROC_NULL, 0, MPI_PROC_NULL, 0, world, &statuses[2]);
  MPI_Probe(MPI_PROC_NULL, 0, world, &statuses[3]);
  MPI_Iprobe(MPI_PROC_NULL, 0, world, &found, &statuses[4]);
  EXPECT_EQ(untouched, 5);
  EXPECT_EQ(found, 1);
  for (const MPI_Status& status : statuses) {
    EXPECT_EQ(status.MPI_SOURCE, MPI_PROC_NULL);
    EXPECT_EQ(status.MPI_TAG, MPI_ANY_TAG);
    EXPECT_EQ(count_of(status, MPI_INT), 0);
  }
}

TEST_F(Sends, AProbeDescribesAMessageAndLeavesIt) {
  const OwnedComm backwards = split(world, 0, -rank);
  for (const int length : {6, 1 << 20}) {
    const Payload sent = payload(length, rank);
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Isend(sent.data(), length, MPI_BYTE, last - next, 9, backwards, &request);
    MPI_Status status;
    int found = 0;
    while (found == 0) MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, backwards, &found, &status);
    EXPECT_EQ(status.MPI_SOURCE, last - previous);
    EXPECT_EQ(status.MPI_TAG, 9);
    MPI_Probe(last - previous, 9, backwards, &status);
    EXPECT_EQ(count_of(status, MPI_INT), length % 4 == 0 ? length / 4 : MPI_UNDEFINED);
    MPI_Iprobe(MPI_ANY_SOURCE, 8, backwards, &found, &status);
    EXPECT_EQ(found, 0);

    Payload received(length);
    MPI_Recv(received.data(), length, MPI_BYTE, MPI_ANY_SOURCE, 9, backwards, MPI_STATUS_IGNORE);
    EXPECT_TRUE(is_payload(received, previous));
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  }
}

TEST_F(Sends, ThreadsSendAndWaitAtOnce) {
  std::array<std::jthread, 3> threads;
  for (int tag = 0; tag < 3; ++tag) {
    threads[tag] = std::jthread([this, tag] {
      for (const int length : lengths) {
        Payload bytes = payload(length, rank + tag);
        MPI_Sendrecv_replace(bytes.data(), length, MPI_BYTE, next, tag, previous, tag, world,
                             MPI_STATUS_IGNORE);
        EXPECT_TRUE(is_payload(bytes, previous + tag));
      }
    });
  }
}

TEST_F(Sends, WrongArgumentsAreNamedWithTheirValues) {
  const ReturnErrors returning;
  int value = 0;
  MPI_Status status;
  EXPECT_TRUE(failed_with(MPI_Send(&value, 1, MPI_INT, size, 0, world), MPI_ERR_RANK,
                          "MPI_Send: dest is " + std::to_string(size)));
  EXPECT_TRUE(failed_with(MPI_Send(&value, 1, MPI_INT, MPI_ANY_SOURCE, 0, world), MPI_ERR_RANK, "dest is"));
  EXPECT_TRUE(failed_with(MPI_Send(&value, 1, MPI_INT, 0, MPI_ANY_TAG, world), MPI_ERR_TAG, "tag is"));
  EXPECT_TRUE(
      failed_with(MPI_Ssend(&value, -4, MPI_INT, 0, 0, world), MPI_ERR_COUNT, "MPI_Ssend: count is -4"));
  EXPECT_TRUE(failed_with(MPI_Send(nullptr, 1, MPI_INT, 0, 0, world), MPI_ERR_BUFFER, "buf is"));
  EXPECT_TRUE(failed_with(MPI_Send(&value, 1, MPI_DATATYPE_NULL, 0, 0, world), MPI_ERR_TYPE, "datatype is"));
  EXPECT_TRUE(failed_with(MPI_Send(&value, 1, MPI_INT, 0, 0, MPI_COMM_NULL), MPI_ERR_COMM, "comm is"));
  EXPECT_TRUE(failed_with(MPI_Recv(&value, 1, MPI_INT, -9, 0, world, &status), MPI_ERR_RANK, "source is -9"));
  EXPECT_TRUE(failed_with(MPI_Probe(0, -9, world, &status), MPI_ERR_TAG, "MPI_Probe: tag is -9"));
  // Its receive must not be left behind, to take a later message.
  EXPECT_TRUE(failed_with(MPI_Sendrecv(&rank, 1, MPI_INT, 99, 0, &value, 1, MPI_INT, rank, 0, world, &status),
                          MPI_ERR_RANK, "dest is 99"));
  MPI_Send(nullptr, 0, MPI_INT, rank, 0, world);
  EXPECT_EQ(MPI_Recv(nullptr, 0, MPI_INT, rank, 0, world, &status), MPI_SUCCESS);
}

class Swapping : public Ranks {};

TEST_F(Swapping, OneRequestCoversTheSendAndTheReceive) {
  for (const int bytes : {8, 1 << 20}) {
    Payload ours = payload(bytes, rank);
    Payload got(bytes);
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Status status{};
    MPI_Isendrecv(ours.data(), bytes, MPI_BYTE, next, 1, got.data(), bytes, MPI_BYTE, previous, MPI_ANY_TAG,
                  world, &request);
    MPI_Wait(&request, &status);
    EXPECT_TRUE(is_payload(got, previous));
    EXPECT_EQ(status.MPI_TAG, 1);
    MPI_Isendrecv_replace(ours.data(), bytes, MPI_BYTE, previous, 2, next, 2, world, &request);
    MPI_Wait(&request, &status);
    EXPECT_TRUE(is_payload(ours, next));
    EXPECT_EQ(count_of(status, MPI_BYTE), bytes);
  }
}

TEST_F(Swapping, NoDataNeedsNoType) {
  MPI_Status status{};
  MPI_Sendrecv(nullptr, 0, MPI_DATATYPE_NULL, next, 4, nullptr, 0, MPI_DATATYPE_NULL, previous, 4, world,
               &status);
  EXPECT_EQ(status.MPI_SOURCE, previous);
}

class OwnBuffers : public Ranks {};

TEST_F(OwnBuffers, ACommunicatorsComesFirstAndAFlushWaitsOnlyForEarlierMessages) {
  // Too long to leave before its receive, which for a rank's messages to itself takes all of the eager
  // budget.
  const int bytes = (size == 1 ? 17 : 1) << 20;
  const OwnedComm comm = duplicate(world);
  char tiny = 0;
  MPI_Buffer_attach(&tiny, 1);
  MPI_Comm_attach_buffer(comm, MPI_BUFFER_AUTOMATIC, 0);
  MPI_Request flush = MPI_REQUEST_NULL;
  MPI_Bsend(payload(bytes, 0).data(), bytes, MPI_BYTE, next, 0, comm);
  MPI_Comm_iflush_buffer(comm, &flush);
  MPI_Bsend(payload(bytes, 1).data(), bytes, MPI_BYTE, next, 1, comm);
  int is_done = -1;
  MPI_Test(&flush, &is_done, MPI_STATUS_IGNORE);
  EXPECT_EQ(is_done, 0);
  MPI_Barrier(world);

  Payload got(bytes);
  for (const int tag : {0, 1}) {
    MPI_Recv(got.data(), bytes, MPI_BYTE, previous, tag, comm, MPI_STATUS_IGNORE);
    EXPECT_TRUE(is_payload(got, tag));
    MPI_Wait(&flush, MPI_STATUS_IGNORE);
  }
  MPI_Comm_flush_buffer(comm);
  void* address = nullptr;
  int room = 0;
  MPI_Comm_detach_buffer(comm, static_cast<void*>(&address), &room);
  EXPECT_EQ(address, MPI_BUFFER_AUTOMATIC);
  MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
  EXPECT_TRUE(failed_with(MPI_Bsend(got.data(), 2, MPI_BYTE, next, 0, comm), MPI_ERR_BUFFER, "buffer's 1"));
  MPI_Buffer_detach(static_cast<void*>(&address), &room);
  EXPECT_EQ(address, &tiny);
}

}  // namespace
}  // namespace weft::test
