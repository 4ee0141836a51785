#pragma once

#include <array>
#include <climits>
#include <string>

namespace weft::soak {

/// Watches this process's heap, resident memory, descriptors and mappings through a run.
///
/// What is in flight comes and goes, but a leak raises the floor. So it keeps each figure's least value in
/// each quarter of the run. The first quarter is the warm-up, and the last is compared with the second.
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
    long slack;  ///< For pools and caches that meet their highest load late.
    std::array<long, quarters> floors{LONG_MAX, LONG_MAX, LONG_MAX, LONG_MAX};

    [[nodiscard]] bool has_grown() const { return floors.back() > floors[1] + slack; }
  };

  std::array<Gauge, 4> gauges_;
};

}  // namespace weft::soak
