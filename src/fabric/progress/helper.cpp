#include "fabric/progress/helper.hpp"

#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <algorithm>
#include <utility>

#include "base/thread.hpp"

namespace weft::fabric {
namespace {

using namespace std::chrono_literals;

constexpr Duration time_between_glances = 1ms;
// In a virtual machine, a timer interrupt can cost a rank tens of microseconds. So while the application
// keeps the engine turning, a glance may wait for the scheduler's tick, which commonly comes within 4 ms
// anyway.
constexpr Duration leeway_for_tick = 3250us;
constexpr int punctual_glances = 4;
// A leader that takes no step for this many glances is asleep, and not just waiting for a core.
constexpr int glances_until_parking = 8;

// A thread with a short time slice gets a busy core as soon as it wakes, and no larger a share of it.
// Linux heeds this from 6.12 on.
void ask_for_short_slices() noexcept {
  struct {  // The kernel's sched_attr, which older C libraries lack.
    std::uint32_t size, policy;
    std::uint64_t flags;
    std::int32_t nice;
    std::uint32_t priority;
    std::uint64_t runtime, deadline, period;
  } attributes{};
  if (::syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) != 0 ||
      attributes.policy != SCHED_OTHER)
    return;
  attributes.runtime = Duration(200us).count();
  ::syscall(SYS_sched_setattr, 0, &attributes, 0);
}

// How late this thread's timers may fire, to share an interrupt. Zero is the default.
void allow_lateness(Duration leeway) noexcept { ::prctl(PR_SET_TIMERSLACK, leeway.count()); }

}  // namespace

Result<std::unique_ptr<Helper>> Helper::start(Gate& gate, Progress& progress, Waiter& waiter) {
  auto bell = Bell::open();
  if (!bell) return Failure(bell.error());
  std::unique_ptr<Helper> helper(new Helper(gate, progress, waiter, std::move(*bell)));

  const auto body = [](void* self) -> void* {
    ask_for_short_slices();
    static_cast<Helper*>(self)->run();
    return nullptr;
  };
  const Result<pthread_t> thread = start_quiet_thread("weft-helper", body, helper.get());
  if (!thread) return Failure(thread.error());
  helper->thread_ = *thread;
  return helper;
}

Helper::~Helper() {
  stopping_.store(true, std::memory_order_release);
  bell_.ring();
  if (thread_) ::pthread_join(*thread_, nullptr);
}

void Helper::run() {
  int busy_glances = 0;
  int still_glances = 0;
  bool is_late = false;
  while (!is_stopping()) {
    const std::uint64_t steps = progress_.steps();
    if (bell_.sleep(-1, time_between_glances) != Bell::Woken::by_time) continue;
    progress_.ask_for_full_step();

    const bool is_inside = gate_.lock.favourite_is_inside();
    still_glances = progress_.steps() == steps && !is_inside ? still_glances + 1 : 0;
    const bool has_leader = waiter_.has_leader();
    const bool is_away = still_glances >= (has_leader ? glances_until_parking : 1);
    // An application that is found outside may have left for long, so the next glance is on time.
    const bool may_be_late = busy_glances == punctual_glances && (is_inside || has_leader) && !is_away;
    if (std::exchange(is_late, may_be_late) != may_be_late)
      allow_lateness(may_be_late ? leeway_for_tick : Duration::zero());

    busy_glances = std::min(busy_glances + 1, punctual_glances);
    if (is_away) {
      stand_in();
      busy_glances = still_glances = 0;
    }
  }
  const Entry last_visit(gate_, Entry::Role::guest, &bell_);  // So that the gate forgets our bell.
  waiter_.ring_nobody();                                      // Another thread may still be in a wait.
}

// Returns when the application is back.
void Helper::stand_in() {
  for (Duration limit = nap; !is_stopping();) {
    int descriptor = -1;
    {
      Entry entry(gate_, Entry::Role::guest, &bell_);
      if (waiter_.ring_after_wait(bell_)) {
        limit = forever;
      } else {
        progress_.arm();
        // After any work, arm again; but leave the engine in between, in case the application wants it.
        limit = progress_.step_fully(entry) ? Duration::zero() : std::min(limit, progress_.longest_sleep());
        descriptor = progress_.descriptor();
        gate_.sleeper = &bell_;
      }
    }
    const Bell::Woken woken = bell_.sleep(descriptor, limit);
    if (woken == Bell::Woken::by_bell) return;
    limit = woken == Bell::Woken::by_time && limit > Duration::zero() ? forever : nap;
  }
}

}  // namespace weft::fabric
