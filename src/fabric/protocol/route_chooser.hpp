#pragma once

#include <cstddef>
#include <cstdint>

#include "base/clock.hpp"

namespace weft::fabric {

/// How a large message can cross between two processes that may copy each other's memory.
enum class Route : std::uint8_t {
  shared_copy,  ///< Each side copies half, once.
  frames,       ///< Both copy all of it, side by side, through the link.
  own_copy,     ///< The receiver copies it, and the sender may be busy.
};

/// Finds the fastest route from one peer by timing what arrives. Which one wins depends on the processor,
/// the page size, where the two run and what else they do, and the loser can take three times as long.
/// It keeps to the best, and tries the others for a spell, more and more rarely while they lose.
class RouteChooser {
 public:
  /// Each message that begins must end. Messages may overlap.
  [[nodiscard]] Route begin(Instant now) noexcept;
  void end(Instant now, std::size_t size) noexcept;

 private:
  void end_spell(double cost) noexcept;

  // The first spell pays for page faults, so it cannot win. A trial is cold too, which favours the best.
  Route current_ = Route::shared_copy;
  Route best_ = Route::frames;
  double best_cost_ = 0;  // Nanoseconds a byte.
  std::uint32_t trials_left_ = 1;
  std::uint32_t spells_between_trials_ = 3;
  std::uint32_t spells_until_trials_ = 0;

  // The present spell. Only the time with a message under way counts.
  std::size_t under_way_ = 0;
  std::size_t bytes_ = 0;
  Duration busy_{};
  Instant last_event_;
};

}  // namespace weft::fabric
