#pragma once

#include <cstddef>

namespace weft::fabric {

/// While one lives, this thread's allocations of `smallest` bytes or more fail.
class Scarcity {
 public:
  explicit Scarcity(std::size_t smallest) noexcept;
  ~Scarcity();
  Scarcity(const Scarcity&) = delete;
  Scarcity& operator=(const Scarcity&) = delete;

  /// How many have failed, during this thread's latest one.
  [[nodiscard]] static std::size_t refusals() noexcept;
};

}  // namespace weft::fabric
