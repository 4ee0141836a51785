#include "fabric/progress/progress.hpp"

#include "base/thread.hpp"

namespace weft::fabric {

bool Progress::attend() {
  full_step_due_.store(false, std::memory_order_relaxed);
  const bool active = poller_.dispatch();
  const Instant now = clock_.now();
  for (const auto& link : links_) link->attend(now);
  const PeerId failed_before = exchange_.first_failed;
  peers_.attend(now);
  // One event tends to bring the next, above all in a handshake.
  if (active) ask_for_full_step();
  return active || exchange_.first_failed != failed_before;
}

bool Progress::pump() {
  bool active = false;
  for (Pump* waiting : exchange_.backlogged) active |= waiting->pump();
  std::erase_if(exchange_.backlogged, [](Pump* waiting) { return waiting->leave_backlog(); });
  return active;
}

void Progress::flush() noexcept {
  exchange_.has_gathered = false;
  for (const auto& link : links_) {
    if (!link->is_unused()) link->flush();
  }
}

bool Progress::run_callbacks(Entry& entry) {
  const bool takes_errands = entry.role() == Entry::Role::user && !is_library_thread();
  bool any = false;
  while (Operation* operation = exchange_.completions.next_callback(takes_errands)) {
    any = true;
    if (operation->is_prompt) {
      operation->on_done(*operation);
    } else {
      entry.outside([&] { operation->on_done(*operation); });
    }
  }
  return any;
}

void Progress::arm() noexcept {
  for (const auto& link : links_) link->arm(!exchange_.backlogged.empty());
}

void Progress::disarm() noexcept {
  for (const auto& link : links_) link->disarm();
}

}  // namespace weft::fabric
