#pragma once

#include "base/function_ref.hpp"
#include "base/home_cpu.hpp"
#include "fabric/progress/condition.hpp"
#include "fabric/progress/progress.hpp"

namespace weft::fabric {

/// A wait that has had to sleep. Shorter ones leave no trace.
struct LongWait {
  Condition condition;
  Instant since;
  std::uint32_t label;
  const void* thread;
  Hook<LongWait> hook;
};
using LongWaits = List<LongWait, &LongWait::hook>;

/// Blocks a thread until a condition holds: it spins briefly, then yields, then sleeps.
/// One waiting thread, the leader, turns the engine; the others help briefly, then sleep until it has news.
class Waiter : Pinned {
 public:
  Waiter(Progress& progress, Exchange& exchange, Bell bell, bool crowded, HomeCpu home) noexcept
      : progress_(progress),
        exchange_(exchange),
        bell_(std::move(bell)),
        home_(home),
        is_in_crowded_job_(crowded),
        crowding_(crowded ? most_crowding : 0) {}

  /// `asleep`, if given, is raised while the thread may be sleeping.
  void wait(Entry& entry, Condition done, std::atomic<std::uint32_t>* asleep);

  /// For a caller that polls by itself and has found nothing: lets others run if they need the core.
  void pause(Entry& entry);

  /// For any thread.
  [[nodiscard]] bool has_leader() const noexcept {
    return leader_.load(std::memory_order_relaxed) != nullptr;
  }
  /// Has `bell` rung when the present leader's wait is over. Returns false if there is none.
  bool ring_after_wait(const Bell& bell) noexcept;
  /// Takes that back, before the bell goes.
  void ring_nobody() noexcept { ring_after_wait_ = nullptr; }

  void label_with(const std::atomic<std::uint32_t>& word) noexcept { label_ = &word; }
  [[nodiscard]] const LongWaits& long_waits() const noexcept { return long_waits_; }

 private:
  class Listing;
  static constexpr int most_crowding = 16;

  void follow(Entry& entry, Condition done, std::atomic<std::uint32_t>* asleep);
  void lead(Entry& entry, Condition done, std::atomic<std::uint32_t>* asleep);
  void lead_at_length(Entry& entry, Condition done, std::atomic<std::uint32_t>* asleep);
  bool stay_awake(Entry& entry, Condition done, std::uint32_t& rounds);
  bool spin(Entry& entry, Condition done);
  bool yield(Entry& entry, Condition done);
  void sleep(Entry& entry, Condition done);
  void yield_once(Entry& entry);

  Progress& progress_;
  Exchange& exchange_;
  std::atomic<const void*> leader_{nullptr};
  const Bell* ring_after_wait_ = nullptr;
  Bell bell_;
  HomeCpu home_;
  bool is_in_crowded_job_;
  int crowding_;  // Positive while yields have lately given the core to someone else.
  int polling_followers_ = 0;
  std::uint32_t yields_ = 0;
  std::uint32_t pauses_ = 0;
  std::uint32_t pauses_in_vain_ = 0;  // Since something last completed.
  std::uint64_t completed_at_last_pause_ = 0;
  LongWaits long_waits_;
  const std::atomic<std::uint32_t>* label_ = nullptr;
};

}  // namespace weft::fabric
