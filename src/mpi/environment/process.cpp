#include "mpi/environment/process.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>
#include <map>
#include <mutex>

#include "bootstrap/job.hpp"
#include "fabric/engine.hpp"
#include "mpi/collective/collectives.hpp"
#include "mpi/communicator/context.hpp"
#include "mpi/pt2pt/request.hpp"

namespace weft::mpi {
namespace {

constinit std::atomic<std::uint32_t> untracked_call{0};

// What only start and end need.
struct Membership {
  std::unique_ptr<bootstrap::Job> job;
  std::unique_ptr<fabric::Engine> engine;
  std::vector<int> hosts;  // By peer.
  ThreadLevel thread_level = ThreadLevel::single;
  const void* main_thread = nullptr;
};

constinit std::atomic<Membership*> membership{nullptr};
constinit std::mutex phase_mutex;

Membership& ours() noexcept { return *membership.load(std::memory_order_acquire); }

template <class T>
T or_raise(Result<T> result) {
  if (!result) raise(ErrorClass::other, std::move(result.error().message));
  if constexpr (!std::is_void_v<T>) return std::move(*result);
}

std::unique_ptr<fabric::Engine> make_engine(const bootstrap::Place& place) {
  const Settings settings = or_raise(read_settings(environ));
  const Log log{settings.log, place.rank};
  for (const std::string& warning : settings.warnings) log.warning(warning);
  auto engine =
      or_raise(fabric::Engine::create({.key = place.key,
                                       .links = fabric::allowed_links(settings),
                                       .expected_peers = static_cast<std::size_t>(place.size),
                                       .eager_budget = settings.eager_budget,
                                       .crowded = place.crowded,
                                       .home = place.crowded ? HomeCpu(place.rank, place.size) : HomeCpu(),
                                       .log = log}));
  for (const Error& missing : engine->missing_links()) log.warning("going without " + missing.message);
  return engine;
}

// Makes every rank a peer, and returns each one's host, which is named by its lowest rank.
std::vector<int> meet(bootstrap::Job& job, fabric::Engine& engine) {
  const std::vector<Blob> cards = or_raise(job.exchange(
      WireWriter().put_sized(engine.address().bytes()).put_sized(engine.neighbourhood()).bytes()));
  std::map<std::string, int> first_ranks;
  std::vector<int> hosts;
  const fabric::Entry entry = engine.enter();
  for (const Blob& card : cards) {
    WireReader reader(card);
    engine.add_peer(or_raise(fabric::Address::parse(reader.get_sized())));
    const std::string neighbourhood = reader.get_text();
    const int rank = static_cast<int>(hosts.size());
    hosts.push_back(neighbourhood.empty() ? rank
                                          : first_ranks.try_emplace(neighbourhood, rank).first->second);
  }
  or_raise(job.watch_deaths(engine.poller(), [&engine](int rank) {
    engine.declare_dead(fabric::PeerId(rank), "its process has ended");
  }));
  return hosts;
}

// The engine itself stays, for any thread that is still on its way out of a call.
void disconnect() {
  {
    fabric::Entry entry = process.engine->enter();
    process.engine->close(entry);
  }
  process.engine->stop_helper();
  process.phase.store(Phase::finalized, std::memory_order_release);
  ours().job->leave();
}

}  // namespace

constinit Process process{.current_call = &untracked_call};

void initialize(ThreadLevel required, std::string_view call_names) {
  const std::scoped_lock lock(phase_mutex);
  if (membership.load(std::memory_order_relaxed) != nullptr) {
    raise(ErrorClass::other, "MPI can be initialized only once in a process");
  }
  auto* joined = new Membership{
      .job = or_raise(bootstrap::join(environ)), .thread_level = required, .main_thread = this_thread_tag()};
  membership.store(joined, std::memory_order_release);
  process.current_call.store(&joined->job->track_calls(call_names), std::memory_order_release);

  const bootstrap::Place& place = joined->job->place();
  joined->engine = make_engine(place);
  joined->hosts = meet(*joined->job, *joined->engine);
  process.engine = joined->engine.get();
  request_table.open();
  start_comms(place.rank, place.size);
  or_raise(process.engine->start_helper());
  process.phase.store(Phase::running, std::memory_order_release);
}

void finalize() {
  finish_comms();
  // Every receive that needs this rank's data has finished once all ranks are here. They meet on a
  // communicator of their own, where no collective that only some of them called can pass for this one.
  try {
    barrier(*make_ref<Comm>(finalize_context, Comm::world().group()));
  } catch (const Problem&) {
    disconnect();
    throw;
  }
  disconnect();
}

ThreadLevel thread_level() noexcept { return ours().thread_level; }
bool is_main_thread() noexcept { return ours().main_thread == this_thread_tag(); }
int program_number() noexcept { return ours().job->place().program; }
int host_of(fabric::PeerId peer) noexcept { return ours().hosts[static_cast<std::size_t>(peer)]; }

void end_job(int status, std::string_view what, int after_end_of) noexcept {
  const bootstrap::Abort cause{status, what, after_end_of};
  if (const Membership* joined = membership.load(std::memory_order_acquire)) joined->job->end_job(cause);
  if (const auto job = bootstrap::join(environ)) (*job)->end_job(cause);
  std::fflush(nullptr);
  Log{}.error(fmt::format("process {} {}", ::getpid(), what));
  ::_exit(status);
}

}  // namespace weft::mpi
