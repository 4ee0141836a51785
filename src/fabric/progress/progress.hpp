#pragma once

#include "fabric/peer_table.hpp"
#include "fabric/progress/gate.hpp"

namespace weft::fabric {

/// After arming the links, the first sleep is this short: a sender that raced with the arming did not
/// wake us, but its frame has certainly become visible by then.
inline constexpr Duration nap = std::chrono::milliseconds(1);

/// Turns an engine's links, queues and callbacks, for whichever thread holds it.
class Progress : Pinned {
 public:
  Progress(Exchange& exchange, PeerTable& peers, const Links& links, Poller& poller,
           const Clock& clock) noexcept
      : exchange_(exchange), links_(links), peers_(peers), poller_(poller), clock_(clock) {}

  /// Each returns whether anything happened. Only step_fully() is sure to notice new connections
  /// and deaths, at the price of a system call.
  bool step(Entry& entry);
  bool step_fully(Entry& entry) {
    ask_for_full_step();
    return step(entry);
  }

  bool run_callbacks(Entry& entry);

  void flush_gathered() noexcept {
    if (exchange_.has_gathered) flush();
  }

  void arm() noexcept;
  void disarm() noexcept;
  /// How long an armed engine may sleep on descriptor().
  [[nodiscard]] Duration longest_sleep() const noexcept { return peers_.time_to_next_redial(); }
  [[nodiscard]] int descriptor() const noexcept { return poller_.fd(); }

  // For any thread, inside or not.
  void ask_for_full_step() noexcept { full_step_due_.store(true, std::memory_order_relaxed); }
  [[nodiscard]] std::uint64_t steps() const noexcept { return steps_.load(std::memory_order_relaxed); }

 private:
  bool attend();
  bool pump();
  void flush() noexcept;

  Exchange& exchange_;
  const Links& links_;
  std::atomic<std::uint64_t> steps_{0};
  std::atomic<bool> full_step_due_{false};
  PeerTable& peers_;
  Poller& poller_;
  const Clock& clock_;
};

[[gnu::always_inline]] inline bool Progress::step(Entry& entry) {
  steps_.store(steps() + 1, std::memory_order_relaxed);
  bool active = false;
  if (full_step_due_.load(std::memory_order_relaxed)) [[unlikely]]
    active = attend();
  for (const auto& link : links_) active |= !link->is_unused() && link->poll();
  if (!exchange_.backlogged.empty()) active |= pump();
  flush_gathered();
  if (exchange_.completions.has_callbacks()) [[unlikely]]
    active |= run_callbacks(entry);
  // Other threads may be waiting for more than a completion: a callback's effect, a connection, a drained
  // link.
  if (active) exchange_.completions.announce();
  return active;
}

}  // namespace weft::fabric
