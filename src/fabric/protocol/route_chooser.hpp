#pragma once

#include <cstddef>
#include <cstdint>

#include "base/clock.hpp"

namespace weft::fabric {

/// How a large message can cross between two processes that may copy each other's memory.
enum class Route : std::uint8_t {
  frames,       ///< Both copy all of it, side by side, through the link.
  shared_copy,  ///< Each side copies half, once.
  own_copy,     ///< The receiver copies it, and the sender may be busy.
};

/// Finds the fastest route from one peer by timing what arrives. Which one wins depends on the processor,
/// the page size, where the two run and what else they do, and the loser can take three times as long.
/// It keeps to the best, and tries the others for a spell, more and more rarely while they lose.
///
/// A route also decides whose cache the data is left in, which the program pays for afterwards. So a short
/// pause between two messages counts too.
class RouteChooser {
 public:
  explicit RouteChooser(Route first = Route::frames) noexcept : current_(first), best_(first) {}

  /// Each message that begins must end. Messages may overlap.
  [[nodiscard]] Route begin(Instant now) noexcept;
  void end(Instant now, std::size_t size) noexcept;

 private:
  void end_spell() noexcept;
  void note_usual(double cost) noexcept;

  Route current_;
  Route best_;
  double best_cost_ = 0;  // Nanoseconds a byte.
  std::uint32_t trials_left_ = 0;
  std::uint32_t spells_between_trials_ = 3;
  std::uint32_t spells_until_trials_ = 3;
  std::uint32_t unusual_spells_ = 0;  // In a row.
  bool is_warm_ = false;              // The trial is in its second spell.

  // The present spell.
  std::size_t under_way_ = 0;
  std::size_t bytes_ = 0;
  std::size_t bytes_since_pause_ = 0;
  Duration spent_{};
  Duration idle_{};  // What counts of the long pauses, which are no route's doing.
  Instant last_event_;
};

}  // namespace weft::fabric
