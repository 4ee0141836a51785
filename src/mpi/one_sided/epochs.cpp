#include "mpi/one_sided/epochs.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "mpi/collective/collectives.hpp"
#include "mpi/one_sided/mapped.hpp"
#include "mpi/one_sided/ticket_lock.hpp"
#include "mpi/pt2pt/request.hpp"
#include "mpi/recovery/obstacle.hpp"

namespace weft::mpi {
namespace {

using fabric::Entry;
using one_sided::Epoch;
using one_sided::Epochs;
using one_sided::Hold;
using one_sided::order_memory;
using one_sided::Signal;
using one_sided::Target;

// Runs an action when its scope ends, even by a failure.
template <class Action>
class Finally : Pinned {
 public:
  explicit Finally(Action action) noexcept : action_(action) {}
  ~Finally() { action_(); }

 private:
  Action action_;
};

// Nothing but the state itself is published: a program orders its threads' calls by its own means.
template <class State>
void set(std::atomic<State>& state, State value) noexcept {
  state.store(value, std::memory_order_relaxed);
}
template <class State>
State value_of(const std::atomic<State>& state) noexcept {
  return state.load(std::memory_order_relaxed);
}

// A program may spin on memory, which only our engine or a rank that needs our core can change.
[[gnu::noinline]] void let_others_run() {
  Entry entry = engine().enter();
  if (!engine().progress(entry)) engine().pause(entry);
}

[[noreturn, gnu::cold]] void reject_epoch(Epoch epoch) {
  const char* state = "no access epoch is open";
  if (epoch == Epoch::changing) state = "another thread is opening or closing an epoch";
  if (epoch == Epoch::start) state = "the epoch of MPI_Win_start is open";
  if (epoch == Epoch::lock) state = "the epoch of MPI_Win_lock is open";
  if (epoch == Epoch::lock_all) state = "the epoch of MPI_Win_lock_all is open";
  if (epoch == Epoch::fence) state = "the last epoch was opened by MPI_Win_fence";
  raise(ErrorClass::rma_sync, fmt::format("it cannot be called while {} on win", state));
}

[[noreturn, gnu::cold]] void reject_unlocked(int rank) {
  reject(ErrorClass::rma_sync, "rank", rank, "MPI_Win_lock has not locked it");
}

// A fence opens an epoch only if accesses and another fence follow, so any other may take its place.
void require_no_access(const Epochs& epochs) {
  const Epoch epoch = value_of(epochs.access);
  if (epoch != Epoch::none && epoch != Epoch::fence) reject_epoch(epoch);
}

void require_no_exposure(const Epochs& epochs) {
  if (epochs.is_exposed) {
    raise(ErrorClass::rma_sync, "it cannot be called while the epoch of MPI_Win_post is open on win");
  }
}

void require_exposure(const Epochs& epochs) {
  if (!epochs.is_exposed) raise(ErrorClass::rma_sync, "MPI_Win_post has not opened an epoch on win");
}

std::vector<int> ranks_of(const Group& group, const Window& window) {
  std::vector<int> ranks = ranks_in(group, window.comm().group());
  if (const auto stranger = std::ranges::find(ranks, undefined); stranger != ranks.end()) {
    raise(ErrorClass::group, fmt::format("rank {} of group is not in the window", stranger - ranks.begin()));
  }
  return ranks;
}

// It never waits for the match, even if the peer has no room for eager messages.
void tell(int rank, Signal signal, Comm& comm) {
  const Destination to(rank, static_cast<int>(signal), comm);
  if (engine().try_send(to.peer, to.envelope, {}, fabric::Delivery::now)) return;
  Request& request = request_table.make_send(Data::of_bytes(nullptr, 0), comm);
  to.address(request.send);
  engine().post(request.send, fabric::Delivery::now);
  request_table.abandon(request);
}

void await_signal(Entry& entry, int rank, Signal signal, const Comm& comm) {
  fabric::Receive receive;
  Origin(rank, static_cast<int>(signal), comm).address(receive);
  receive.depends_on = fabric::every_peer;  // The sender may be waiting for the one that died.
  engine().post(receive);
  engine().wait(entry, receive);
  if (receive.outcome != Errc::ok) throw problem_with(receive);
}

void await_origins(Entry& entry, Window& window) {
  Epochs& epochs = window.epochs();
  const Finally end([&] { epochs.is_exposed = false; });
  for (const int rank : std::exchange(epochs.awaited, {})) {
    await_signal(entry, rank, Signal::completed, window.comm());
  }
}

void forget_lock(Epochs& epochs, Target& target) noexcept {
  set(target.hold, Hold::none);
  if (--epochs.locks == 0) set(epochs.access, Epoch::none);
}

// The other ranks wait for this one, so a failed access must not keep it from doing its part.
[[nodiscard]] std::optional<Problem> complete_accesses(Entry& entry, Window& window) {
  order_memory();
  try {
    window.traffic().complete_all(entry, Reach::remote);
  } catch (Problem& problem) {
    return std::move(problem);
  }
  return std::nullopt;
}

// `prepare` may wait, so other threads see the epoch as changing meanwhile. If it raises, none is open.
void open_access(Epochs& epochs, Epoch epoch, FunctionRef<void()> prepare) {
  require_no_access(epochs);
  Epoch reached = Epoch::none;
  const Finally settle([&] { set(epochs.access, reached); });
  set(epochs.access, Epoch::changing);
  prepare();
  reached = epoch;
}

}  // namespace

void require_no_epoch(Window& window) {
  const Entry entry = engine().enter();
  require_no_access(window.epochs());
  require_no_exposure(window.epochs());
}

void complete_together(Window& window) {
  std::optional<Problem> problem;
  {
    Entry entry = engine().enter();
    problem = complete_accesses(entry, window);
  }
  barrier(window.comm());
  if (problem) throw std::move(*problem);
}

void fence(Assertions assertions, Window& window) {
  require_no_epoch(window);
  set(window.epochs().access, assertions.no_succeed() ? Epoch::none : Epoch::fence);
  complete_together(window);
}

void begin_exposure(const Group& origins, Assertions assertions, Window& window) {
  std::vector<int> ranks = ranks_of(origins, window);
  const Entry entry = engine().enter();
  Epochs& epochs = window.epochs();
  require_no_exposure(epochs);
  epochs.is_exposed = true;
  epochs.awaited = std::move(ranks);
  if (assertions.no_check()) return;
  for (const int rank : epochs.awaited) tell(rank, Signal::posted, window.comm());
}

void end_exposure(Window& window) {
  Entry entry = engine().enter();
  require_exposure(window.epochs());
  await_origins(entry, window);
}

bool try_end_exposure(Window& window) {
  Entry entry = engine().enter();
  require_exposure(window.epochs());
  // A barrier on shared flags overtakes the origins' signals, and one step may deliver just one frame.
  constexpr int most_steps = 64;
  const bool was_active = engine().progress(entry);
  for (int step = 1; was_active && step < most_steps && engine().progress(entry);) ++step;
  const auto has_completed = [&](int rank) {
    return engine()
        .probe(Origin(rank, static_cast<int>(Signal::completed), window.comm()).pattern)
        .has_value();
  };
  if (std::ranges::all_of(window.epochs().awaited, has_completed) ||
      obstacle_to(window.comm()) != fabric::no_peer) {
    await_origins(entry, window);
    return true;
  }
  if (!was_active) engine().pause(entry);
  return false;
}

void begin_access(const Group& targets, Assertions assertions, Window& window) {
  std::vector<int> ranks = ranks_of(targets, window);
  Entry entry = engine().enter();
  Epochs& epochs = window.epochs();
  open_access(epochs, Epoch::start, [&] {
    if (!assertions.no_check()) {
      for (const int rank : ranks) await_signal(entry, rank, Signal::posted, window.comm());
    }
    for (const int rank : ranks) set(window.targets()[rank].hold, Hold::started);
    epochs.started = std::move(ranks);
  });
}

void end_access(Window& window) {
  Entry entry = engine().enter();
  Epochs& epochs = window.epochs();
  if (value_of(epochs.access) != Epoch::start) reject_epoch(value_of(epochs.access));
  set(epochs.access, Epoch::changing);
  const Finally end([&] { set(epochs.access, Epoch::none); });
  std::optional<Problem> problem = complete_accesses(entry, window);
  for (const int rank : epochs.started) {
    set(window.targets()[rank].hold, Hold::none);
    tell(rank, Signal::completed, window.comm());
  }
  if (problem) throw std::move(*problem);
}

void lock(LockType type, int rank, Assertions assertions, Window& window) {
  Target* target = window.target(rank, "rank");
  if (target == nullptr) return;
  Entry entry = engine().enter();
  Epochs& epochs = window.epochs();
  if (value_of(epochs.access) != Epoch::lock) require_no_access(epochs);
  if (value_of(target->hold) != Hold::none)
    reject(ErrorClass::rma_sync, "rank", rank, "it is locked already");
  set(epochs.access, Epoch::lock);
  ++epochs.locks;
  if (assertions.no_check()) {
    set(target->hold, Hold::unchecked);
    return;
  }
  const Hold hold = type == LockType::exclusive ? Hold::exclusive : Hold::shared;
  set(target->hold, Hold::changing);
  try {
    acquire(entry, window.comm(), *target, hold);
  } catch (...) {
    forget_lock(epochs, *target);
    throw;
  }
  set(target->hold, hold);
}

void unlock(int rank, Window& window) {
  Target* target = window.target(rank, "rank");
  if (target == nullptr) return;
  {
    Entry entry = engine().enter();
    const Hold hold = value_of(target->hold);
    if (!is_lock(hold)) reject_unlocked(rank);
    set(target->hold, Hold::changing);
    const Finally end([&] { forget_lock(window.epochs(), *target); });
    if (hold == Hold::unchecked) {
      order_memory();
    } else {
      release(entry, window.traffic(), *target, hold);
    }
    if (!target->is_direct) window.traffic().complete(entry, *target, Reach::remote);
  }
  if (target->is_direct && window.count_poll()) let_others_run();
}

void lock_all(Assertions assertions, Window& window) {
  Entry entry = engine().enter();
  Epochs& epochs = window.epochs();
  open_access(epochs, Epoch::lock_all, [&] {
    epochs.skips_locks = assertions.no_check();
    // One by one, in the same order on every rank: fair locks that were taken at once could deadlock.
    if (!epochs.skips_locks) {
      for (const Target& target : window.targets()) acquire(entry, window.comm(), target, Hold::shared);
    }
  });
}

void unlock_all(Window& window) {
  {
    Entry entry = engine().enter();
    Epochs& epochs = window.epochs();
    if (value_of(epochs.access) != Epoch::lock_all) reject_epoch(value_of(epochs.access));
    set(epochs.access, Epoch::changing);
    const Finally end([&] { set(epochs.access, Epoch::none); });
    order_memory();
    if (!epochs.skips_locks) {
      for (Target& target : window.targets()) release(entry, window.traffic(), target, Hold::shared);
    }
    window.traffic().complete_all(entry, Reach::remote);
  }
  if (window.count_poll()) let_others_run();
}

void flush(int rank, Window& window, Reach reach) {
  Target* target = window.target(rank, "rank");
  if (target == nullptr) return;
  if (!is_locked(window, *target)) [[unlikely]]
    reject_unlocked(rank);
  if (target->is_direct) {
    if (reach == Reach::remote) order_memory();
    if (window.count_poll()) let_others_run();
  } else {
    Entry entry = engine().enter();
    window.traffic().complete(entry, *target, reach);
  }
}

void flush_all(Window& window, Reach reach) {
  if (const Epoch epoch = value_of(window.epochs().access);
      epoch != Epoch::lock && epoch != Epoch::lock_all) {
    reject_epoch(epoch);
  }
  if (reach == Reach::remote) order_memory();
  if (window.is_served_by_engine()) {
    Entry entry = engine().enter();
    window.traffic().complete_all(entry, reach);
  }
  if (window.count_poll()) let_others_run();
}

void synchronize_memory(Window& window) {
  if (window.is_served_by_engine() || window.count_poll()) let_others_run();
  order_memory();
}

}  // namespace weft::mpi
