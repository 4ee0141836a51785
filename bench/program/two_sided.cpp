#include <pthread.h>

#include <thread>
#include <vector>

#include "messages.hpp"
#include "row.hpp"

namespace bench {
namespace {

/// An operation is half a round trip.
class PingPong final : public Row {
 public:
  PingPong(int bytes, int stride) : Row(2), out_(1, bytes, stride), in_(1, bytes, stride), count_(bytes) {
    if (stride == 1) return;
    MPI_Type_vector(out_.length(), 1, stride, MPI_DOUBLE, &type_);
    MPI_Type_commit(&type_);
    count_ = 1;
  }
  ~PingPong() override {
    if (type_ != MPI_BYTE) MPI_Type_free(&type_);
  }

  void fill(double seed) override { out_.ramp(0, seed + rank()); }
  void verify(double seed) override { expect(in_.has_ramp(0, seed + partner())); }

  void run(std::int64_t iterations) override {
    while (iterations-- > 0) {
      if (leads()) send();
      MPI_Recv(in_[0], count_, type_, partner(), 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
      expect(in_.has_stamp(0, ++stamp_));
      if (!leads()) send();
    }
  }

 private:
  void send() {
    out_.stamp(0, ++stamp_);
    MPI_Send(out_[0], count_, type_, partner(), 0, MPI_COMM_WORLD);
  }

  Messages out_;
  Messages in_;
  MPI_Datatype type_ = MPI_BYTE;
  int count_;
  double stamp_ = 0;
};

/// As in a real program, the data is new each time and is used, so no cache holds a copy from before.
class FreshPingPong final : public Row {
 public:
  explicit FreshPingPong(int bytes) : Row(2), out_(1, bytes), in_(1, bytes), bytes_(bytes) {}

  void verify(double /*seed*/) override { expect(in_.has_ramp(0, rank() == 0 ? stamp_ : stamp_ - 1, 0)); }

  void run(std::int64_t iterations) override {
    while (iterations-- > 0) {
      if (rank() == 0) send();
      receive();
      if (rank() == 1) send();
    }
  }

 private:
  void send() {
    std::fill_n(out_[0], out_.length(), ++stamp_);
    MPI_Send(out_[0], bytes_, MPI_BYTE, 1 - rank(), 0, MPI_COMM_WORLD);
  }

  void receive() {
    constexpr int doubles_per_line = 8;
    MPI_Recv(in_[0], bytes_, MPI_BYTE, 1 - rank(), 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    const double stamp = ++stamp_;
    int wrong = 0;
    for (int i = 0; i < in_.length(); i += doubles_per_line) wrong += in_[0][i] == stamp ? 0 : 1;
    expect(wrong == 0);
  }

  Messages out_;
  Messages in_;
  int bytes_;
  double stamp_ = 0;
};

/// A window of nonblocking messages, each with its own buffer, and an empty reply. An operation is a message.
/// Aligned so that the streams of two threads share no cache line.
class alignas(128) Stream final : public Row {
 public:
  Stream(int messages, int bytes, MPI_Comm comm)
      : Row(messages), data_(messages, bytes), requests_(messages), bytes_(bytes), comm_(comm) {}

  void fill(double seed) override {
    for (int i = 0; leads() && i < data_.count(); ++i) data_.ramp(i, seed + rank() + i);
  }
  void verify(double seed) override {
    for (int i = 0; !leads() && i < data_.count(); ++i) expect(data_.has_ramp(i, seed + partner() + i));
  }

  void run(std::int64_t iterations) override {
    for (; iterations > 0; --iterations, stamp_ += data_.count()) leads() ? send() : receive();
  }

 private:
  void send() {
    for (int i = 0; i < data_.count(); ++i) {
      data_.stamp(i, stamp_ + i);
      MPI_Isend(data_[i], bytes_, MPI_BYTE, partner(), 0, comm_, &requests_[i]);
    }
    MPI_Waitall(data_.count(), requests_.data(), MPI_STATUSES_IGNORE);
    MPI_Recv(nullptr, 0, MPI_BYTE, partner(), 0, comm_, MPI_STATUS_IGNORE);
  }

  void receive() {
    for (int i = 0; i < data_.count(); ++i)
      MPI_Irecv(data_[i], bytes_, MPI_BYTE, partner(), 0, comm_, &requests_[i]);
    MPI_Waitall(data_.count(), requests_.data(), MPI_STATUSES_IGNORE);
    MPI_Send(nullptr, 0, MPI_BYTE, partner(), 0, comm_);
    for (int i = 0; i < data_.count(); ++i) expect(data_.has_stamp(i, stamp_ + i));
  }

  Messages data_;
  std::vector<MPI_Request> requests_;
  int bytes_;
  MPI_Comm comm_;
  double stamp_ = 1;
};

MPI_Comm duplicate_world() {
  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  return comm;
}

/// A Stream in the main thread and one in a second. An operation is a message of either.
class TwoStreams final : public Row {
 public:
  TwoStreams(int messages, int bytes)
      : Row(2 * messages), first_(messages, bytes, first_comm_), second_(messages, bytes, second_comm_) {
    pthread_barrier_init(&meeting_, nullptr, 2);
    thread_ = std::thread([this] {
      for (meet(); iterations_ > 0; meet()) {
        second_.run(iterations_);
        meet();
      }
    });
  }
  ~TwoStreams() override {
    iterations_ = 0;
    meet();
    thread_.join();
    pthread_barrier_destroy(&meeting_);
    MPI_Comm_free(&first_comm_);
    MPI_Comm_free(&second_comm_);
  }

  void fill(double seed) override {
    first_.fill(seed);
    second_.fill(-seed);
  }
  void verify(double seed) override {
    first_.verify(seed);
    second_.verify(-seed);
    expect(!first_.saw_wrong_data() && !second_.saw_wrong_data());
  }

  void run(std::int64_t iterations) override {
    iterations_ = iterations;
    meet();
    first_.run(iterations);
    meet();
  }

 private:
  void meet() { pthread_barrier_wait(&meeting_); }

  MPI_Comm first_comm_ = duplicate_world();
  MPI_Comm second_comm_ = duplicate_world();
  Stream first_;
  Stream second_;
  pthread_barrier_t meeting_{};
  std::int64_t iterations_ = 0;
  std::thread thread_;
};

/// Many short messages, each with a tag of its own. An operation is a message.
class Matching : public Row {
 public:
  explicit Matching(int messages) : Row(messages), data_(messages, bytes), requests_(messages) {}

  void run(std::int64_t iterations) final {
    for (; iterations > 0; --iterations, stamp_ += data_.count()) leads() ? send() : receive();
  }

 protected:
  static constexpr int bytes = 8;

  virtual void send() = 0;
  virtual void receive() = 0;

  Messages data_;
  std::vector<MPI_Request> requests_;
  double stamp_ = 1;
};

/// All receives are posted first, and each message matches the last that remains.
class ReverseMatching final : public Matching {
 public:
  using Matching::Matching;

 private:
  void send() override {
    MPI_Recv(nullptr, 0, MPI_BYTE, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    for (int tag = data_.count() - 1; tag >= 0; --tag) {
      data_.stamp(tag, stamp_ + tag);
      MPI_Send(data_[tag], bytes, MPI_BYTE, 1, tag, MPI_COMM_WORLD);
    }
  }

  void receive() override {
    for (int tag = 0; tag < data_.count(); ++tag) {
      MPI_Irecv(data_[tag], bytes, MPI_BYTE, 0, tag, MPI_COMM_WORLD, &requests_[tag]);
    }
    MPI_Send(nullptr, 0, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
    MPI_Waitall(data_.count(), requests_.data(), MPI_STATUSES_IGNORE);
    for (int tag = 0; tag < data_.count(); ++tag) expect(data_.has_stamp(tag, stamp_ + tag));
  }
};

/// All messages arrive first, and each receive matches the last that remains.
class UnexpectedMatching final : public Matching {
 public:
  using Matching::Matching;

 private:
  void send() override {
    for (int tag = 0; tag < data_.count(); ++tag) {
      data_.stamp(tag, stamp_ + tag);
      MPI_Isend(data_[tag], bytes, MPI_BYTE, 1, tag, MPI_COMM_WORLD, &requests_[tag]);
    }
    MPI_Waitall(data_.count(), requests_.data(), MPI_STATUSES_IGNORE);
    MPI_Recv(nullptr, 0, MPI_BYTE, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }

  /// The first receive is for the last message, so it waits until all the others are queued.
  void receive() override {
    for (int tag = data_.count() - 1; tag >= 0; --tag) {
      MPI_Recv(data_[tag], bytes, MPI_BYTE, 0, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
      expect(data_.has_stamp(tag, stamp_ + tag));
    }
    MPI_Send(nullptr, 0, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
  }
};

}  // namespace

MaybeRow ping_pong(int bytes) { return std::make_unique<PingPong>(bytes, 1); }

MaybeRow strided_ping_pong(int doubles, int stride) {
  return std::make_unique<PingPong>(doubles * static_cast<int>(sizeof(double)), stride);
}

MaybeRow fresh_ping_pong(int bytes) { return std::make_unique<FreshPingPong>(bytes); }

MaybeRow stream(int messages, int bytes) { return std::make_unique<Stream>(messages, bytes, MPI_COMM_WORLD); }

MaybeRow stream_from_two_threads(int messages, int bytes) {
  int level = MPI_THREAD_SINGLE;
  MPI_Query_thread(&level);
  if (level != MPI_THREAD_MULTIPLE) return nullptr;
  return std::make_unique<TwoStreams>(messages, bytes);
}

MaybeRow reverse_matching(int messages) { return std::make_unique<ReverseMatching>(messages); }

MaybeRow unexpected_matching(int messages) { return std::make_unique<UnexpectedMatching>(messages); }

}  // namespace bench
