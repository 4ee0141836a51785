#pragma once

#include "bootstrap/inspection/wait_graph.hpp"

namespace weft::bootstrap {

/// Something in a picture that may be why ranks wait.
struct Finding {
  enum class Kind : std::uint8_t { near_miss, collective, hold_up, circle, no_sender, threads };

  Kind kind;
  Ranks ranks;       ///< Where to look.
  std::string text;  ///< Whole sentences.
};

/// In the order of their kinds, which is that of how likely they are to be the mistake.
[[nodiscard]] std::vector<Finding> findings_in(const WaitGraph& graph);

}  // namespace weft::bootstrap
