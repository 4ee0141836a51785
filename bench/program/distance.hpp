#pragma once

#include <atomic>
#include <cstdint>

namespace bench {

/// Times a cache line's way between two of the job's cores, with no library in between. A hypervisor moves
/// virtual cores about, which changes this several-fold, and only rounds at one distance can be compared.
class DistanceGauge {
 public:
  /// Collective. The ranks must share a host and their working folder.
  DistanceGauge();
  DistanceGauge(const DistanceGauge&) = delete;
  DistanceGauge& operator=(const DistanceGauge&) = delete;
  ~DistanceGauge();

  /// Collective. Nanoseconds one way, at rank 0. Zero if it cannot be measured.
  [[nodiscard]] double read();

 private:
  struct Court {
    alignas(128) std::atomic<std::int64_t> ball;  ///< Odd while it is the partner's turn.
    alignas(128) std::atomic<std::int64_t> readings;
  };

  [[nodiscard]] double serve();
  void answer();
  [[nodiscard]] bool is_over() const { return court_->readings.load() >= readings_; }

  Court* court_ = nullptr;
  std::int64_t readings_ = 0;
};

}  // namespace bench
