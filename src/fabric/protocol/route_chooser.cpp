#include "fabric/protocol/route_chooser.hpp"

#include <algorithm>
#include <utility>

#include "base/bytes.hpp"

namespace weft::fabric {
namespace {

// A spell ends at a pause, so that routes do not mix, unless the traffic has none.
constexpr std::size_t shortest_spell = 2 * mib;
constexpr std::size_t longest_spell = 64 * mib;
constexpr std::uint32_t most_spells_between_trials = 256;
constexpr std::uint32_t routes = 3;
// A challenger must win clearly, or noise would keep the trials frequent.
constexpr double margin = 0.05;
constexpr double cold = 1.6;
// Frames suffer least when the program changes its ways, so they get the benefit of the doubt.
constexpr double handicap = 1.1;
// Time enough to use the data and make the next. Beyond it, the program is doing something else.
constexpr std::size_t bytes_per_nanosecond_of_pause = 2;
// So many spells that cost so much more or less than before mean that the program or the machine has changed.
constexpr std::uint32_t spells_of_a_change = 3;
constexpr double change = 1.4;

}  // namespace

Route RouteChooser::begin(Instant now) noexcept {
  if (under_way_++ != 0) return current_;
  const Duration longest_pause(std::exchange(bytes_since_pause_, 0) / bytes_per_nanosecond_of_pause);
  const Duration pause = now - std::exchange(last_event_, now);
  (pause < longest_pause ? spent_ : idle_) += std::min(pause, longest_pause);
  if (bytes_ >= shortest_spell) end_spell();
  return current_;
}

void RouteChooser::end(Instant now, std::size_t size) noexcept {
  spent_ += now - std::exchange(last_event_, now);
  bytes_ += size;
  bytes_since_pause_ += size;
  if (--under_way_ != 0 && bytes_ >= longest_spell) end_spell();
}

void RouteChooser::end_spell() noexcept {
  const auto per_byte = [bytes = static_cast<double>(std::exchange(bytes_, 0))](Duration& time) {
    return static_cast<double>(std::exchange(time, {}).count()) / bytes;
  };
  const double own_cost = per_byte(spent_) * (current_ == Route::frames ? 1 : handicap);
  const double cost = own_cost + per_byte(idle_);
  const bool wins = cost + margin * own_cost < best_cost_;
  const Route next = static_cast<Route>((static_cast<std::uint32_t>(current_) + 1) % routes);
  if (trials_left_ == 0) {
    note_usual(cost);
    if (--spells_until_trials_ != 0) return;
    trials_left_ = routes - 1;
    spells_between_trials_ = std::min(4 * spells_between_trials_, most_spells_between_trials);
    current_ = next;
    return;
  }
  // A route's first spell finds the data in the caches that suited the one before. Unless it is far behind,
  // it gets another.
  is_warm_ = !is_warm_ && !wins && cost < cold * best_cost_;
  if (is_warm_) return;
  if (wins) {
    best_ = current_;
    best_cost_ = cost;
    spells_between_trials_ = current_ == Route::frames ? 32 : 4;
  }
  current_ = --trials_left_ != 0 ? next : best_;
  spells_until_trials_ = spells_between_trials_;
}

void RouteChooser::note_usual(double cost) noexcept {
  const bool is_unusual = cost > change * best_cost_ || change * cost < best_cost_;
  unusual_spells_ = is_unusual ? unusual_spells_ + 1 : 0;
  if (!is_unusual) {
    // An interruption only ever adds time, so the estimate falls faster than it rises.
    best_cost_ = std::min(cost, best_cost_ * 1.05);
  } else if (unusual_spells_ == spells_of_a_change || spells_until_trials_ == 1) {
    best_cost_ = cost;
    unusual_spells_ = 0;
    spells_until_trials_ = 1;
    spells_between_trials_ = 8;
  }
}

}  // namespace weft::fabric
