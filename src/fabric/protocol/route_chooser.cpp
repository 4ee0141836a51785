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
// So many spells that cost so much more than before mean that the program or the machine has changed.
constexpr std::uint32_t spells_of_a_change = 3;
constexpr double change = 1.4;
constexpr double forgetting = 0.9;
// Two copies, and the switches between the two sides.
constexpr float work_of_frames = 2.5F;
constexpr std::uint32_t messages_between_trials = 64;

}  // namespace

Route RouteChooser::begin(Instant now) noexcept {
  if (under_way_++ != 0) return current_;
  const Duration longest_pause(std::exchange(bytes_since_pause_, 0) / bytes_per_nanosecond_of_pause);
  const Duration pause = now - std::exchange(last_event_, now);
  (pause < longest_pause ? paused_ : idle_) += std::min(pause, longest_pause);
  if (bytes_ >= shortest_spell) end_spell();
  return current_;
}

void RouteChooser::end(Instant now, std::size_t size) noexcept {
  spent_ += now - std::exchange(last_event_, now);
  bytes_ += size;
  bytes_since_pause_ += size;
  if (--under_way_ != 0 && bytes_ >= longest_spell) end_spell();
}

void RouteChooser::note_sample(Duration time, std::size_t size) noexcept {
  const double cost = static_cast<double>(time.count()) / static_cast<double>(size);
  note_transfer(Route::own_copy, cost);
  note_transfer(Route::shared_copy, cost / 2);
}

void RouteChooser::note_transfer(Route route, double cost) noexcept {
  double& least = least_costs_[static_cast<std::size_t>(route)];
  least = least == 0 ? cost : std::min(least, cost);
}

void RouteChooser::end_spell() noexcept {
  const auto per_byte = [bytes = static_cast<double>(std::exchange(bytes_, 0))](Duration& time) {
    return static_cast<double>(std::exchange(time, {}).count()) / bytes;
  };
  const double transfer_cost = per_byte(spent_);
  const double own_cost = (transfer_cost + per_byte(paused_)) * (current_ == Route::frames ? 1 : handicap);
  const double idle_cost = per_byte(idle_);
  const double cost = own_cost + idle_cost;
  const bool wins = cost + margin * own_cost < best_cost_;
  if (current_ == best_) {
    if (!note_usual(cost) || --spells_until_trials_ != 0) return;
    trials_left_ = routes - 1;
    spells_between_trials_ = std::min(4 * spells_between_trials_, most_spells_between_trials);
    return begin_next_trial(best_cost_ - idle_cost);
  }
  note_transfer(current_, transfer_cost);
  // A route's first spell finds the data in the caches that suited the one before. Unless it is far behind,
  // it gets another.
  is_warm_ = !is_warm_ && !wins && cost < cold * best_cost_;
  if (is_warm_) return;
  if (wins) {
    best_ = current_;
    best_cost_ = cost;
    spells_between_trials_ = current_ == Route::frames ? 32 : 4;
  }
  begin_next_trial(best_cost_ - idle_cost);
}

// A route whose bare transfer has never been that cheap sits out, but not for ever.
void RouteChooser::begin_next_trial(double cost_to_beat) noexcept {
  while (trials_left_ != 0) {
    --trials_left_;
    current_ = static_cast<Route>((static_cast<std::uint32_t>(current_) + 1) % routes);
    double& least = least_costs_[static_cast<std::size_t>(current_)];
    if (current_ == Route::frames || least < cost_to_beat) return;
    least *= forgetting;
  }
  current_ = best_;
  spells_until_trials_ = spells_between_trials_;
}

// Returns whether the cost is settled enough to hold a challenger against.
bool RouteChooser::note_usual(double cost) noexcept {
  if (cost <= change * best_cost_) {
    // An interruption only ever adds time, so the estimate falls faster than it rises.
    best_cost_ = std::min(cost, best_cost_ * 1.05);
    dear_spells_ = 0;
    return true;
  }
  least_dear_cost_ = dear_spells_ == 0 ? cost : std::min(least_dear_cost_, cost);
  if (++dear_spells_ == spells_of_a_change) {
    best_cost_ = least_dear_cost_;
    dear_spells_ = 0;
    spells_until_trials_ = std::min(spells_until_trials_, spells_to_settle);
    spells_between_trials_ = spells_to_settle;
  }
  return false;
}

Route ThriftyChooser::next(float piece_cost) noexcept {
  const bool frames_lead = own_copy_.get() > work_of_frames * piece_cost;
  const bool is_trial = ++messages_ % messages_between_trials == 0;
  return frames_lead != is_trial ? Route::frames : Route::own_copy;
}

void ThriftyChooser::note_own_copy(Duration time, std::size_t size) noexcept {
  own_copy_.note(static_cast<float>(time.count()) / static_cast<float>(size));
}

}  // namespace weft::fabric
