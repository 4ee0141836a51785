#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "base/clock.hpp"
#include "fabric/shared_copy.hpp"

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

  /// Whether the message that has just begun is the last before the direct routes challenge frames.
  [[nodiscard]] bool is_before_trials() const noexcept {
    return current_ == Route::frames && best_ == Route::frames && spells_until_trials_ == 1 &&
           under_way_ == 1;
  }
  /// What a direct copy of a part of it took. A route that has no chance by this is spared its trial.
  void note_sample(Duration time, std::size_t size) noexcept;

 private:
  // The first spells of new traffic find no data in the caches, and any challenger would beat them.
  static constexpr std::uint32_t spells_to_settle = 8;

  void end_spell() noexcept;
  void note_transfer(Route route, double cost) noexcept;
  [[nodiscard]] bool note_usual(double cost) noexcept;
  void begin_next_trial(double cost_to_beat) noexcept;

  Route current_;  // It is on trial unless it is the best.
  Route best_;
  double best_cost_ = 0;                 // Nanoseconds a byte.
  std::array<double, 3> least_costs_{};  // Of the bare transfer, by route, in any trial or sample.
  std::uint32_t trials_left_ = 0;
  std::uint32_t spells_between_trials_ = spells_to_settle;
  std::uint32_t spells_until_trials_ = spells_to_settle;
  std::uint32_t dear_spells_ = 0;  // In a row.
  double least_dear_cost_ = 0;
  bool is_warm_ = false;  // The trial is in its second spell.

  // The present spell.
  std::size_t under_way_ = 0;
  std::size_t bytes_ = 0;
  std::size_t bytes_since_pause_ = 0;
  Duration spent_{};
  Duration paused_{};
  Duration idle_{};  // What counts of the long pauses, which are no route's doing.
  Instant last_event_;
};

/// Finds the route with the least work, for when no core is spare and the time to arrive says little.
/// A direct copy is one instead of two, but the kernel pins each page for it, which can cost more than a
/// copy.
class ThriftyChooser {
 public:
  /// Frames, or our own copy. `piece_cost` is what taking data from a frame costs, if that is known.
  [[nodiscard]] Route next(float piece_cost) noexcept;
  void note_own_copy(Duration time, std::size_t size) noexcept;

 private:
  CostEstimate own_copy_;  // Nanoseconds a byte.
  std::uint32_t messages_ = 0;
};

}  // namespace weft::fabric
