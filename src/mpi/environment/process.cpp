#include "mpi/environment/process.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <mutex>

#include "joining/joining.hpp"
#include "mpi/collective/collectives.hpp"
#include "mpi/communicator/context.hpp"
#include "mpi/dynamic/lifecycle.hpp"
#include "mpi/inspection/retelling.hpp"
#include "mpi/pt2pt/request.hpp"
#include "mpi/recovery/recovery.hpp"

namespace weft::mpi {
namespace {

constinit std::atomic<std::uint32_t> untracked_call{0};

// What only start and end need.
struct Membership {
  std::unique_ptr<bootstrap::Job> job;
  std::unique_ptr<fabric::Engine> engine;
  pid_t process_id = ::getpid();
};

// Who keeps MPI running. A session may be followed by another, which no rank can foresee. So once there has
// been one, the process stays in its job until it exits.
struct Users {
  int count = 0;  // The open sessions, and one more between MPI_Init and MPI_Finalize.
  bool has_joined = false;
  bool stays_until_exit = false;
  bool is_exiting = false;
};

constinit std::atomic<Membership*> membership{nullptr};
constinit std::mutex phase_mutex;
constinit Users users;  // Guarded by phase_mutex.

constinit std::atomic<ThreadLevel> provided_level{ThreadLevel::multiple};
constinit std::atomic<const void*> main_thread{nullptr};

Membership& ours() noexcept { return *membership.load(std::memory_order_acquire); }

template <class T>
T or_raise(Result<T> result) {
  if (!result) raise(ErrorClass::other, std::move(result.error().message));
  if constexpr (!std::is_void_v<T>) return std::move(*result);
}

void join_job(std::string_view call_names) {
  auto* joined = new Membership{.job = or_raise(bootstrap::join(environ))};
  membership.store(joined, std::memory_order_release);
  process.current_call.store(&joined->job->track_calls(call_names), std::memory_order_release);

  const bootstrap::Place& place = joined->job->place();
  const Settings settings = or_raise(read_settings(environ));
  joined->engine = or_raise(joining::make_engine(joining::options_for(place, settings), settings));
  know_ranks(or_raise(joining::meet(*joined->job, *joined->engine, "MPI", joined->engine->neighbourhood(),
                                    {call_names, process.current_call, retell})));
  process.engine = joined->engine.get();
  process.survives = place.survives;
  start_recovery();
  request_table.open();
  start_comms(place.rank, place.size);
  or_raise(process.engine->start_helper());
  users.has_joined = true;
  meet_parents();
}

// The engine itself stays, for any thread that is still on its way out of a call.
void leave_job() {
  unpublish_all_names();
  close_all_ports();
  {
    fabric::Entry entry = process.engine->enter();
    // MPI_Finalize has met every receiver in this job by now. An exit has met nobody.
    if (users.is_exiting || has_had_guests()) {
      process.engine->wait(
          entry, fabric::Explained{[] { return !request_table.has_abandoned_sends(); },
                                   [](fabric::Explanation& to) { to.needs_receivers_of_all_sends(); }});
    }
    ours().job->begin_leaving();
    process.engine->close(entry);
  }
  process.engine->stop_helper();
  ours().job->leave();
  users.has_joined = false;
  await_offspring_at_exit();
}

void leave_at_exit() {
  if (ours().process_id != ::getpid()) return;  // A forked child does not speak for the rank.
  const std::scoped_lock lock(phase_mutex);
  users.is_exiting = true;
  if (users.count == 0 && users.has_joined) leave_job();
}

void stay_until_exit() {
  if (!std::exchange(users.stays_until_exit, true)) std::atexit(leave_at_exit);
}

void add_user(std::string_view call_names) {
  if (!users.has_joined) join_job(call_names);
  if (users.count++ == 0) main_thread = this_thread_tag();
  process.phase.store(Phase::running, std::memory_order_release);
}

void remove_user() {
  if (--users.count != 0) return;
  if (!users.stays_until_exit || users.is_exiting) leave_job();
  process.phase.store(process.world_phase, std::memory_order_release);
}

// Every receive that needs this rank's data has finished once all ranks are here. They meet on a
// communicator of their own, where no collective that only some of them called can pass for this one.
// Either all of them stay in the job, or all leave it.
void meet_for_finalize() {
  std::unique_lock lock(phase_mutex);
  std::uint8_t stays = users.stays_until_exit ? 1 : 0;
  lock.unlock();
  const auto everyone = make_ref<Comm>(finalize_context, Comm::world().group());
  if (process.survives) {
    stays = agree_among_survivors(*everyone, 1 - stays) == 0 ? 1 : 0;
  } else {
    all_reduce({}, Data::of_bytes(&stays, 1), Op::predefined(OpId::bor), *everyone);
  }
  lock.lock();
  if (stays != 0) stay_until_exit();
}

void end_world() {
  const std::scoped_lock lock(phase_mutex);
  process.world_phase = Phase::finalized;
  remove_user();
}

}  // namespace

constinit Process process{.current_call = &untracked_call};

void initialize(ThreadLevel required, std::string_view call_names) {
  const std::scoped_lock lock(phase_mutex);
  if (process.world_phase != Phase::not_started) {
    raise(ErrorClass::other, "MPI can be initialized only once in a process");
  }
  provided_level = required;
  add_user(call_names);
  main_thread = this_thread_tag();
  process.world_phase = Phase::running;
}

void finalize() {
  if (process.world_phase != Phase::running) {
    raise(ErrorClass::other, process.world_phase == Phase::not_started ? "it was called before MPI_Init"
                                                                       : "it was called after MPI_Finalize");
  }
  finish_comms();
  try {
    meet_for_finalize();
  } catch (const Problem&) {
    end_world();
    throw;
  }
  end_world();
}

void begin_session(std::string_view call_names) {
  const std::scoped_lock lock(phase_mutex);
  add_user(call_names);
  stay_until_exit();
}

void end_session() {
  const std::scoped_lock lock(phase_mutex);
  remove_user();
}

ThreadLevel thread_level() noexcept { return provided_level; }
bool is_main_thread() noexcept { return main_thread == this_thread_tag(); }
int program_number() noexcept { return ours().job->place().program; }

void give_up_on(fabric::PeerId peer) {
  if (process.survives && !is_guest(peer)) ours().job->give_up_on(static_cast<int>(peer));
}

void end_job(int status, std::string_view what, int after_end_of) noexcept {
  if (after_end_of >= 0 && is_guest(fabric::PeerId(after_end_of))) let_offspring_report();
  const bootstrap::Abort cause{status, what, after_end_of};
  if (const Membership* joined = membership.load(std::memory_order_acquire)) joined->job->end_job(cause);
  if (const auto job = bootstrap::join(environ)) (*job)->end_job(cause);
  std::fflush(nullptr);
  Log{}.error(fmt::format("process {} {}", ::getpid(), what));
  ::_exit(status);
}

}  // namespace weft::mpi
