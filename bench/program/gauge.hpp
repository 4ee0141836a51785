#pragma once

#include <mpi.h>

#include <atomic>
#include <cstdint>

namespace bench {

/// The state of two of the job's cores, in nanoseconds. Zeros if it could not be read.
struct Reading {
  double distance = 0;  ///< A cache line's way from one to the other.
  double pace = 0;      ///< A fixed sum, on the slower of them.
};

/// Times the machine itself, with no library in between. A hypervisor moves virtual cores about, and lets
/// other guests share them. Either changes a row's time severalfold, so only like rounds can be compared.
class Gauge {
 public:
  /// Collective. `team` holds the job's first ranks, which must share a host and their working folder.
  explicit Gauge(MPI_Comm team);
  Gauge(const Gauge&) = delete;
  Gauge& operator=(const Gauge&) = delete;
  ~Gauge();

  /// Collective. The result is at rank 0.
  [[nodiscard]] Reading read();

 private:
  struct Court {
    alignas(128) std::atomic<std::int64_t> ball;  ///< Odd while it is the partner's turn.
    alignas(128) std::atomic<std::int64_t> readings;
    std::atomic<double> partners_pace;
  };

  [[nodiscard]] Reading serve();
  void answer();
  [[nodiscard]] bool is_over() const { return court_->readings.load() >= readings_; }

  MPI_Comm team_;
  Court* court_ = nullptr;
  std::int64_t readings_ = 0;
};

}  // namespace bench
