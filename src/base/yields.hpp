#pragma once

#include <algorithm>

#include "base/clock.hpp"

namespace weft {

/// What one thread has learnt of its yields. A yield to a thread that computes costs that thread's whole time
/// slice, whereas a sleeper is woken at once. So a thread whose yields keep taking that long does without
/// them for a while.
class Yields {
 public:
  [[nodiscard]] bool are_in_doubt() const noexcept { return doubt_ != 0; }
  /// `now` is called only if it matters.
  [[nodiscard]] bool are_too_dear(const auto& now) const noexcept {
    return doubt_ >= proof && now() < last_slow_ + respite_;
  }

  void note(Instant start, Instant end) noexcept {
    const bool is_slow = end - start > slow;
    doubt_ = std::clamp(doubt_ + (is_slow ? weight_of_slow : -1), 0, 2 * proof);
    if (!is_slow) return;
    last_slow_ = end;
    respite_ = doubt_ < proof ? least_respite : std::min(2 * respite_, most_respite);
  }

  /// While waits are long anyway, it costs little to find out whether yields are still slow. A sleep of a few
  /// time slices is no sign of that: the yields of the thread that we wait for cause those.
  void note_sleep(Duration length) noexcept {
    if (length > long_sleep) respite_ = least_respite;
  }

 private:
  static constexpr Duration slow = std::chrono::milliseconds(1);
  static constexpr Duration long_sleep = std::chrono::milliseconds(12);
  static constexpr Duration least_respite = std::chrono::milliseconds(2);
  static constexpr Duration most_respite = std::chrono::milliseconds(64);
  static constexpr int weight_of_slow = 8;
  static constexpr int proof = 2 * weight_of_slow + 1;  // An interrupt or two prove nothing.

  int doubt_ = 0;
  Instant last_slow_;
  Duration respite_ = least_respite;
};

}  // namespace weft
