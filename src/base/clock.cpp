#include "base/clock.hpp"

#include <algorithm>

namespace weft {
namespace {

class RealClock final : public Clock {
 public:
  [[nodiscard]] Instant now() const noexcept override { return std::chrono::steady_clock::now(); }
};

}  // namespace

const Clock& real_clock() noexcept {
  // Never destroyed: a helper thread may ask for the time while the process exits.
  static const Clock* const clock = new RealClock;
  return *clock;
}

timespec to_timespec(Duration duration) noexcept {
  constexpr long per_second = 1'000'000'000;
  const long nanoseconds = std::max(duration, Duration::zero()).count();
  return {.tv_sec = nanoseconds / per_second, .tv_nsec = nanoseconds % per_second};
}

}  // namespace weft
