#pragma once

#include <array>
#include <climits>
#include <string>

namespace weft::soak {

/// Watches this process's heap, resident memory, descriptors and mappings through a run.
///
/// What is in flight comes and goes, but a leak raises the floor. So it keeps each figure's least value in
/// each quarter of the run, of which the first is the warm-up. A buffer that is first needed late raises the
/// floor once, and a leak does so in every quarter.
class Gauges {
 public:
  static constexpr std::size_t quarters = 4;

  Gauges();
  void read(std::size_t quarter);

  /// A line for each figure, which starts with `label`.
  [[nodiscard]] std::string report(const std::string& label) const;
  [[nodiscard]] bool are_flat() const;

 private:
  struct Gauge {
    const char* name;
    long (*read)();
    long slack;  ///< For one quarter.
    std::array<long, quarters> floors{LONG_MAX, LONG_MAX, LONG_MAX, LONG_MAX};

    [[nodiscard]] bool has_grown() const {
      return std::min(floors[2] - floors[1], floors[3] - floors[2]) > slack ||
             floors[3] - floors[1] > 8 * slack;
    }
  };

  std::array<Gauge, 4> gauges_;
};

}  // namespace weft::soak
