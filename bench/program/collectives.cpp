#include "messages.hpp"
#include "row.hpp"

namespace bench {
namespace {

/// The ranks take turns as the root. One root alone could run ahead, and then a stream would be timed.
class Broadcast final : public Row {
 public:
  explicit Broadcast(int bytes) : Row(1), out_(1, bytes), in_(1, bytes), bytes_(bytes) {}

  void fill(double seed) override { out_.ramp(0, seed + rank()); }
  void verify(double seed) override { expect(rank() == root_ || in_.has_ramp(0, seed + root_)); }

  void run(std::int64_t iterations) override {
    while (iterations-- > 0) {
      if (++root_ == size()) root_ = 0;
      const Messages& data = rank() == root_ ? out_ : in_;
      out_.stamp(0, ++stamp_);
      MPI_Bcast(data[0], bytes_, MPI_BYTE, root_, MPI_COMM_WORLD);
      expect(data.has_stamp(0, stamp_));
    }
  }

 private:
  Messages out_;
  Messages in_;
  int bytes_;
  int root_ = 0;
  double stamp_ = 0;
};

class Allreduce final : public Row {
 public:
  explicit Allreduce(int bytes) : Row(1), out_(1, bytes), in_(1, bytes) {}

  void fill(double seed) override { out_.ramp(0, seed + rank()); }
  void verify(double seed) override { expect(in_.has_ramp(0, sum_with_ranks(seed), size())); }

  void run(std::int64_t iterations) override {
    while (iterations-- > 0) {
      out_.stamp(0, ++stamp_ + rank());
      MPI_Allreduce(out_[0], in_[0], out_.length(), MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
      expect(in_.has_stamp(0, sum_with_ranks(stamp_)));
    }
  }

 private:
  /// The sum of `value + rank` over all ranks.
  [[nodiscard]] double sum_with_ranks(double value) const { return size() * (value + (size() - 1) * 0.5); }

  Messages out_;
  Messages in_;
  double stamp_ = 0;
};

class Allgather final : public Row {
 public:
  explicit Allgather(int bytes) : Row(1), out_(1, bytes), in_(size(), bytes), bytes_(bytes) {}

  void fill(double seed) override { out_.ramp(0, seed + rank()); }
  void verify(double seed) override {
    for (int from = 0; from < size(); ++from) expect(in_.has_ramp(from, seed + from));
  }

  void run(std::int64_t iterations) override {
    while (iterations-- > 0) {
      out_.stamp(0, ++stamp_ + rank());
      MPI_Allgather(out_[0], bytes_, MPI_BYTE, in_[0], bytes_, MPI_BYTE, MPI_COMM_WORLD);
      for (int from = 0; from < size(); ++from) expect(in_.has_stamp(from, stamp_ + from));
    }
  }

 private:
  Messages out_;
  Messages in_;
  int bytes_;
  double stamp_ = 0;
};

class Alltoall final : public Row {
 public:
  explicit Alltoall(int bytes) : Row(1), out_(size(), bytes), in_(size(), bytes), bytes_(bytes) {}

  void fill(double seed) override {
    for (int to = 0; to < size(); ++to) out_.ramp(to, seed + pair(rank(), to));
  }
  void verify(double seed) override {
    for (int from = 0; from < size(); ++from) expect(in_.has_ramp(from, seed + pair(from, rank())));
  }

  void run(std::int64_t iterations) override {
    while (iterations-- > 0) {
      ++stamp_;
      for (int to = 0; to < size(); ++to) out_.stamp(to, stamp_ + pair(rank(), to));
      MPI_Alltoall(out_[0], bytes_, MPI_BYTE, in_[0], bytes_, MPI_BYTE, MPI_COMM_WORLD);
      for (int from = 0; from < size(); ++from) expect(in_.has_stamp(from, stamp_ + pair(from, rank())));
    }
  }

 private:
  [[nodiscard]] int pair(int from, int to) const { return from * size() + to; }

  Messages out_;
  Messages in_;
  int bytes_;
  double stamp_ = 0;
};

/// An operation is a shift round the ring and a shift back.
class Halo final : public Row {
 public:
  explicit Halo(int bytes) : Row(1), out_(2, bytes), in_(2, bytes), bytes_(bytes) {}

  void fill(double seed) override {
    for (const int way : {forth, back}) out_.ramp(way, seed + 2 * rank() + way);
  }
  void verify(double seed) override {
    expect(in_.has_ramp(forth, seed + 2 * left_ + forth) && in_.has_ramp(back, seed + 2 * right_ + back));
  }

  void run(std::int64_t iterations) override {
    while (iterations-- > 0) {
      shift(forth, right_, left_);
      shift(back, left_, right_);
    }
  }

 private:
  static constexpr int forth = 0;
  static constexpr int back = 1;

  void shift(int way, int to, int from) {
    out_.stamp(way, ++stamp_ + rank());
    MPI_Sendrecv(out_[way], bytes_, MPI_BYTE, to, way, in_[way], bytes_, MPI_BYTE, from, way, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    expect(in_.has_stamp(way, stamp_ + from));
  }

  Messages out_;
  Messages in_;
  int bytes_;
  int left_ = (rank() + size() - 1) % size();
  int right_ = (rank() + 1) % size();
  double stamp_ = 0;
};

}  // namespace

MaybeRow broadcast(int bytes) { return std::make_unique<Broadcast>(bytes); }
MaybeRow allreduce(int bytes) { return std::make_unique<Allreduce>(bytes); }
MaybeRow allgather(int bytes_per_rank) { return std::make_unique<Allgather>(bytes_per_rank); }
MaybeRow alltoall(int bytes_per_pair) { return std::make_unique<Alltoall>(bytes_per_pair); }
MaybeRow halo(int bytes) { return std::make_unique<Halo>(bytes); }

}  // namespace bench
