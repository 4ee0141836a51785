#pragma once

#include <algorithm>

namespace weft {

/// Something that is cheap if it works and a waste if it does not. It is tried every time while it works, and
/// ever more rarely while it fails.
class Gamble {
 public:
  /// Returns what `attempt` does, or false without calling it.
  bool take(const auto& attempt) {
    if (turns_to_pass_ > 0) {
      --turns_to_pass_;
      return false;
    }
    const bool has_worked = attempt();
    losses_ = has_worked ? 0 : std::min(losses_ + 1, most_losses);
    turns_to_pass_ = (1 << losses_) / 8;
    return has_worked;
  }

 private:
  static constexpr int most_losses = 11;

  int losses_ = 0;  // In a row.
  int turns_to_pass_ = 0;
};

}  // namespace weft
