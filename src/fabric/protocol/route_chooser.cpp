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
constexpr double margin = 0.95;
// A shared copy leaves half of the data in the sender's cache. The program pays for that later, unseen.
constexpr double afterwards = 1.25;

}  // namespace

Route RouteChooser::begin(Instant now) noexcept {
  if (under_way_++ == 0) last_event_ = now;
  return current_;
}

void RouteChooser::end(Instant now, std::size_t size) noexcept {
  busy_ += now - std::exchange(last_event_, now);
  bytes_ += size;
  if (bytes_ < (--under_way_ == 0 ? shortest_spell : longest_spell)) return;
  end_spell(static_cast<double>(std::exchange(busy_, {}).count()) /
            static_cast<double>(std::exchange(bytes_, 0)));
}

void RouteChooser::end_spell(double cost) noexcept {
  if (current_ == Route::shared_copy) cost *= afterwards;
  const Route next = static_cast<Route>((static_cast<std::uint32_t>(current_) + 1) % routes);
  if (trials_left_ == 0) {
    // An interruption only ever adds time, so a slow spell raises the estimate just a little.
    best_cost_ = best_cost_ == 0 ? cost : std::min(cost, best_cost_ * 1.25);
    if (--spells_until_trials_ != 0) return;
    trials_left_ = routes - 1;
    spells_between_trials_ = std::min(4 * spells_between_trials_, most_spells_between_trials);
    current_ = next;
    return;
  }
  if (cost < margin * best_cost_) {
    best_ = current_;
    best_cost_ = cost;
    spells_between_trials_ = 2;
  }
  current_ = --trials_left_ != 0 ? next : best_;
  spells_until_trials_ = spells_between_trials_;
}

}  // namespace weft::fabric
