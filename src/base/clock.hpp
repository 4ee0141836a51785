#pragma once

#include <chrono>

namespace weft {

using Duration = std::chrono::nanoseconds;
using Instant = std::chrono::steady_clock::time_point;

inline constexpr Duration forever = Duration::max();

/// The time that protocols see. Tests supply one that they move by hand.
class Clock {
 public:
  virtual ~Clock() = default;
  [[nodiscard]] virtual Instant now() const noexcept = 0;
};

[[nodiscard]] const Clock& real_clock() noexcept;

[[nodiscard]] timespec to_timespec(Duration duration) noexcept;

}  // namespace weft
