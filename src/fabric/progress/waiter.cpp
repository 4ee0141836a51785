#include "fabric/progress/waiter.hpp"

#include <sched.h>
#include <sys/resource.h>

#include <algorithm>

#include "base/gamble.hpp"
#include "base/yields.hpp"

namespace weft::fabric {
namespace {

using namespace std::chrono_literals;

constexpr int spins_between_clock_reads = 32;
constexpr int yields_between_clock_reads = 4;
// Under unbroken traffic, other threads would otherwise never get in.
constexpr std::uint32_t rounds_between_breaks = 64;
// Nor would a new connection or a death be noticed, once the helper has parked.
constexpr std::uint32_t rounds_between_full_steps = 4096;
constexpr Duration spin_time = 20us;
// Long enough for a peer to wake up and answer.
constexpr Duration linger_time = 200us;
// A wait that lingered for ever would keep other threads out, and put off its full steps.
constexpr std::uint32_t lingering_rounds = 16;
constexpr Duration follower_poll_time = 100us;
// Waking costs tens of microseconds, so a wait that has lasted this long loses about 1% by sleeping.
constexpr Duration yield_time = 3ms;
// A yield that takes longer than this has run another thread.
constexpr Duration yield_to_nobody = 3us;
constexpr std::uint32_t yields_between_full_steps = 32;
constexpr std::uint32_t yields_between_timings = 16;
constexpr std::uint32_t yields_between_moves = 2 * yields_between_timings;
constexpr std::uint32_t pauses_between_yields = 256;

Instant now() noexcept { return std::chrono::steady_clock::now(); }

constinit thread_local Yields own_yields;
constinit thread_local Gamble own_lingering;
constinit thread_local long own_switches = 0;

// Since it was last asked. On a fast machine, two switches take no longer than an interrupt.
bool has_switched() noexcept {
  rusage usage{};
  ::getrusage(RUSAGE_THREAD, &usage);
  return std::exchange(own_switches, usage.ru_nivcsw) != usage.ru_nivcsw;
}

// A core that has mostly paused is slow to pick up again, which costs the program's next copy up to 30%.
[[gnu::always_inline]] inline bool spin_for(Duration length, Progress& progress, Entry& entry,
                                            Condition done) {
  for (Instant deadline{};;) {
    for (int i = 0; i < spins_between_clock_reads; ++i) {
      if (progress.step(entry) || done()) return true;
    }
    entry.outside(cpu_relax);
    const Instant time = now();
    if (deadline == Instant{}) deadline = time + length;
    if (time >= deadline) return false;
  }
}

// For a core that is shared with a stranger who computes. Two peers that slept at once would pay for a
// wake-up with every message, whereas two that are both awake stay so until a time slice ends.
[[gnu::noinline]] bool linger(Progress& progress, Entry& entry, Condition done) {
  return own_yields.are_too_dear(now) &&
         own_lingering.take([&] { return spin_for(linger_time, progress, entry, done); });
}

void set(std::atomic<std::uint32_t>* flag, std::uint32_t value) noexcept {
  if (flag != nullptr) flag->store(value);
}

}  // namespace

class Waiter::Listing : Pinned {
 public:
  Listing(Waiter& waiter, Condition done) noexcept
      : list_(waiter.long_waits_),
        wait_{done,
              now(),
              waiter.label_ != nullptr ? waiter.label_->load(std::memory_order_relaxed) : 0,
              this_thread_tag(),
              {}} {
    list_.push_back(wait_);
  }
  ~Listing() { list_.erase(wait_); }

 private:
  LongWaits& list_;
  LongWait wait_;
};

void Waiter::wait(Entry& entry, Condition done, std::atomic<std::uint32_t>* asleep) {
  const void* self = this_thread_tag();
  const void* leader = leader_.load(std::memory_order_relaxed);
  if (leader != nullptr && leader != self) [[unlikely]] {
    follow(entry, done, asleep);
    if (done()) return;
    leader = nullptr;
  }

  leader_.store(self, std::memory_order_relaxed);
  lead(entry, done, asleep);
  leader_.store(leader, std::memory_order_relaxed);  // Still this thread, if it waits inside a callback.
  exchange_.completions.announce();
  if (ring_after_wait_ != nullptr) [[unlikely]]
    std::exchange(ring_after_wait_, nullptr)->ring();
}

// Returns when `done`, or when there is no leader.
[[gnu::noinline]] void Waiter::follow(Entry& entry, Condition done, std::atomic<std::uint32_t>* asleep) {
  // The leader may be waiting for this very core, and a short wait is not worth a sleep.
  ++polling_followers_;
  for (const Instant deadline = now() + follower_poll_time; has_leader() && !done() && now() < deadline;) {
    if (!progress_.step(entry)) yield_once(entry);
  }
  --polling_followers_;
  if (!has_leader() || done()) return;

  const Listing listing(*this, done);
  set(asleep, 1);
  for (Duration limit = nap; has_leader() && !done();) {
    // A leader that is one of the library's own threads leaves the errands to us.
    if (exchange_.completions.has_callbacks() && progress_.step(entry)) continue;
    const std::uint32_t seen = exchange_.completions.listen();
    entry.outside([&] { exchange_.completions.await_news(seen, limit); });
    limit = forever;
  }
  set(asleep, 0);
}

[[gnu::always_inline]] inline void Waiter::lead(Entry& entry, Condition done,
                                                std::atomic<std::uint32_t>* asleep) {
  std::uint32_t rounds = 0;
  do {
    if (!stay_awake(entry, done, rounds)) return lead_at_length(entry, done, asleep);
  } while (!done());
}

[[gnu::noinline]] void Waiter::lead_at_length(Entry& entry, Condition done,
                                              std::atomic<std::uint32_t>* asleep) {
  const Listing listing(*this, done);
  for (std::uint32_t rounds = 0;;) {
    set(asleep, 1);
    sleep(entry, done);
    set(asleep, 0);
    do {
      if (done()) return;
    } while (stay_awake(entry, done, rounds));
  }
}

// Each phase returns true if something happened, which makes it worth starting over.
[[gnu::always_inline]] inline bool Waiter::stay_awake(Entry& entry, Condition done, std::uint32_t& rounds) {
  if (++rounds % rounds_between_breaks == 0) {
    entry.outside(cpu_relax);
    if (rounds % rounds_between_full_steps == 0) progress_.ask_for_full_step();
  }
  if (spin(entry, done) || yield(entry, done)) return true;
  const bool fellows_need_core = is_in_crowded_job_ || polling_followers_ > 0;
  return !fellows_need_core && rounds <= lingering_rounds && linger(progress_, entry, done);
}

[[gnu::always_inline]] inline bool Waiter::spin(Entry& entry, Condition done) {
  if (crowding_ > 0 || polling_followers_ > 0) return progress_.step(entry) || done();
  return spin_for(spin_time, progress_, entry, done);
}

bool Waiter::yield(Entry& entry, Condition done) {
  for (Instant deadline{};;) {
    for (int i = 0; i < yields_between_clock_reads; ++i) {
      if (own_yields.are_too_dear(now)) return false;
      yield_once(entry);
      if (done() || progress_.step(entry)) return true;
    }
    const Instant time = now();
    if (deadline == Instant{}) deadline = time + yield_time;
    if (time >= deadline) return false;
  }
}

void Waiter::yield_once(Entry& entry) {
  if (++yields_ % yields_between_full_steps == 0) progress_.ask_for_full_step();
  if (is_in_crowded_job_ && crowding_ > 0 && yields_ % yields_between_timings != 0 &&
      !own_yields.are_in_doubt()) {
    entry.outside(::sched_yield);
    return;
  }
  const Instant start = now();
  entry.outside(::sched_yield);
  const Instant end = now();
  own_yields.note(start, end);
  // One slow yield may be an interrupt, so it takes two to stop the spinning.
  const bool ran_another = end - start > yield_to_nobody || (is_in_crowded_job_ && has_switched());
  crowding_ = std::clamp(crowding_ + (ran_another ? 1 : -1), -1, most_crowding);
  exchange_.is_crowded = crowding_ > most_crowding / 4;
  if (!ran_another || yields_ % yields_between_moves != 0) return;
  if (home_.seek_idle_cpu()) {
    crowding_ = -1;
  } else if (crowding_ > 0) {
    home_.go_back();
  }
}

void Waiter::sleep(Entry& entry, Condition done) {
  const Instant start = now();
  progress_.arm();
  for (Duration limit = nap; !progress_.step_fully(entry) && !done(); limit = forever) {
    limit = std::min(limit, progress_.longest_sleep());
    Bell::Woken woken{};
    entry.outside([&] { woken = bell_.sleep(progress_.descriptor(), limit); }, &bell_);
    if (woken != Bell::Woken::by_time) break;
  }
  own_yields.note_sleep(now() - start);
  progress_.disarm();
  progress_.ask_for_full_step();
}

void Waiter::pause(Entry& entry) {
  if (++pauses_ % rounds_between_full_steps == 0) progress_.ask_for_full_step();
  // Only a long wait is worth a yield, which would hold up an answer that is about to come.
  const std::uint64_t completed = exchange_.completions.count();
  if (std::exchange(completed_at_last_pause_, completed) != completed) pauses_in_vain_ = 0;
  if ((crowding_ > 0 && !own_yields.are_too_dear(now)) || ++pauses_in_vain_ % pauses_between_yields == 0)
    yield_once(entry);
}

bool Waiter::ring_after_wait(const Bell& bell) noexcept {
  if (has_leader()) ring_after_wait_ = &bell;
  return has_leader();
}

}  // namespace weft::fabric
