#pragma once

#include <mpi.h>

#include <cstdint>
#include <memory>

namespace bench {

/// One timed pattern of communication. Every rank makes the same calls in the same order.
///
/// So that checking does not become what is timed, run() checks only a stamp at each end of a message.
/// verify() checks every byte, off the clock.
class Row {
 public:
  Row(const Row&) = delete;
  Row& operator=(const Row&) = delete;
  virtual ~Row() = default;

  /// Gives the data to be sent contents that depend on `seed`.
  virtual void fill(double /*seed*/) {}
  virtual void run(std::int64_t iterations) = 0;
  /// Checks all that the last iteration delivered.
  virtual void verify(double /*seed*/) {}

  [[nodiscard]] int operations_per_iteration() const { return operations_; }
  [[nodiscard]] bool saw_wrong_data() const { return wrong_; }

 protected:
  explicit Row(int operations_per_iteration) : operations_(operations_per_iteration) {
    MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
    MPI_Comm_size(MPI_COMM_WORLD, &size_);
  }

  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int size() const { return size_; }
  /// Ranks 0 and 1 are a pair, as are 2 and 3, and so on. The even one leads.
  [[nodiscard]] int partner() const { return rank_ ^ 1; }
  [[nodiscard]] bool leads() const { return rank_ % 2 == 0; }

  void expect(bool right) {
    if (!right) wrong_ = true;
  }

 private:
  int operations_;
  int rank_ = 0;
  int size_ = 0;
  bool wrong_ = false;
};

/// Null, on every rank, if the library does not offer what the row needs.
using MaybeRow = std::unique_ptr<Row>;

// In every pair at once.
MaybeRow ping_pong(int bytes);
MaybeRow stream(int messages, int bytes);

// Between ranks 0 and 1.
MaybeRow strided_ping_pong(int doubles, int stride);
MaybeRow fresh_ping_pong(int bytes);
MaybeRow stream_from_two_threads(int messages, int bytes);
MaybeRow reverse_matching(int messages);
MaybeRow unexpected_matching(int messages);

// Among all ranks.
MaybeRow broadcast(int bytes);
MaybeRow allreduce(int bytes);
MaybeRow allgather(int bytes_per_rank);
MaybeRow alltoall(int bytes_per_pair);
MaybeRow halo(int bytes);

// From rank 0 to the memory of rank 1.
enum class Memory : std::uint8_t { allocated, created };
MaybeRow put(Memory memory, int puts_per_flush);
MaybeRow fetch_and_add(Memory memory);

}  // namespace bench
