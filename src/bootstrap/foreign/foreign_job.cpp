#include "bootstrap/foreign/foreign_job.hpp"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <mutex>

#include "base/text.hpp"
#include "base/unix_socket.hpp"
#include "bootstrap/foreign/lookout.hpp"
#include "bootstrap/foreign/manager.hpp"
#include "bootstrap/inspection/own_process.hpp"
#include "bootstrap/launched_job.hpp"
#include "bootstrap/messages.hpp"

namespace weft::bootstrap {
namespace {

Error about_launcher(const Error& error) {
  return {error.code, "cannot join the launcher's job: " + error.message};
}

class ForeignJob final : public Job, Watcher {
 public:
  ForeignJob(std::unique_ptr<Manager> manager, int managers_threads, Fd claim)
      : manager_(std::move(manager)),
        managers_threads_(managers_threads),
        claim_(std::move(claim)),
        place_(manager_->place()) {
    // The launcher may have bound each rank, so our own processors say nothing of the others'.
    place_.crowded = place_.local_size > ::sysconf(_SC_NPROCESSORS_ONLN);
    place_.spans_hosts = place_.local_size < place_.size;
  }

  Result<> open(const Settings& settings);
  [[nodiscard]] const Place& place() const noexcept override { return place_; }
  Result<std::vector<Blob>> exchange(Bytes ours) override;

  void answer_with(const Painter& painter) override {
    const auto without_manager = [this, painter](Depth depth) {
      Portrait portrait = painter(depth);
      portrait.other_threads = std::max(portrait.other_threads - managers_threads_, 0);
      return portrait;
    };
    lookout_.emplace(*this, *grapevine_, without_manager, aborts_on_deadlock_);
  }

  Result<> watch_deaths(Poller& poller, const std::function<void(int rank)>& on_death) override {
    on_death_ = on_death;
    return poller.watch(grapevine_->poller().fd(), *this);
  }

  std::atomic<std::uint32_t>& track_calls(std::string_view /*names*/) override {
    static std::atomic<std::uint32_t> unread;
    return unread;
  }

  void leave() noexcept override {
    // A forked child that runs the rank's exit handlers does not speak for the rank.
    if (::getpid() != process_ || has_left_.exchange(true)) return;
    const std::scoped_lock hold(using_grapevine_);
    lookout_.reset();
    grapevine_->leave();
    manager_->finalize();
  }

  [[noreturn]] void end_job(const Abort& cause) noexcept override {
    flush_streams_for_exit();
    Log().error(fmt::format("rank {} {}", place_.rank, cause.what));
    if (::getpid() == process_ && !has_left_.exchange(true)) {
      wait_until_read(STDERR_FILENO);
      manager_->abort_job(exit_status(cause.status));
    }
    ::_exit(exit_status(cause.status));
  }

 private:
  void on_ready(int /*fd*/) override {
    std::unique_lock hold(using_grapevine_);
    const std::vector<int> deaths = grapevine_->attend();
    if (lookout_) lookout_->take_over_if_root();
    hold.unlock();
    for (const int rank : deaths) on_death_(rank);
  }

  /// A launcher that is told to abort drops what it has not passed on yet.
  static void wait_until_read(int pipe) noexcept;

  std::unique_ptr<Manager> manager_;
  int managers_threads_;  // PMIx has one, which will never call MPI.
  bool aborts_on_deadlock_ = false;
  Fd claim_;
  Place place_;
  std::mutex using_grapevine_;
  std::optional<Grapevine> grapevine_;
  std::optional<Lookout> lookout_;
  std::optional<Blob> card_;  // The grapevine's, until the first exchange.
  std::function<void(int rank)> on_death_;
  std::atomic<bool> has_left_ = false;
  pid_t process_ = ::getpid();
};

Result<> ForeignJob::open(const Settings& settings) {
  const auto keys = manager_->share(make_random<Key>(), 1);
  if (!keys) return Failure(keys.error());
  place_.key = WireReader(keys->front()).get<Key>();
  if (keys->front().size() != sizeof(Key)) return fail(Errc::bad_frame, "it has garbled the job's key");
  aborts_on_deadlock_ = settings.aborts_on_deadlock;
  const auto deliver = [this](const Message& message) {
    if (lookout_) lookout_->hear(message);
  };
  return Poller::open()
      .and_then([&](Poller poller) {
        return grapevine_.emplace(place_, settings, std::move(poller), deliver).open();
      })
      .map([&](Blob card) { card_ = std::move(card); });
}

// The grapevine's cards ride on the first, which saves a meeting of all ranks.
Result<std::vector<Blob>> ForeignJob::exchange(Bytes ours) {
  Result<std::vector<Blob>> parts =
      manager_->share(pack(card_.value_or(Blob()), Blob(ours.begin(), ours.end())), place_.size);
  if (!parts) return Failure(about_launcher(parts.error()));
  std::vector<Blob> cards(parts->size());
  for (std::size_t rank = 0; rank < cards.size(); ++rank) {
    if (const Blob both = std::move((*parts)[rank]); !unpack(both, cards[rank], (*parts)[rank]))
      return Failure(about_launcher({Errc::bad_frame, "it has garbled an address"}));
  }
  if (!std::exchange(card_, std::nullopt)) return parts;
  return grapevine_->connect(std::move(cards)).map([&] { return std::move(*parts); });
}

void ForeignJob::wait_until_read(int pipe) noexcept {
  constexpr int most_milliseconds = 200;
  for (int waited = 0, unread = 1; waited < most_milliseconds && unread != 0; ++waited) {
    if (::isatty(pipe) != 0 || ::ioctl(pipe, FIONREAD, &unread) != 0) return;
    ::usleep(1000);
  }
}

/// A variable by which a launcher shows that it has started more than one process.
struct Trace {
  std::string_view variable;
  int when_alone;
  std::string_view launcher;
  std::string_view remedy;
};

constexpr std::string_view keep_descriptor = "Have any wrapper keep the descriptor PMI_FD open";

constexpr std::array traces{
    Trace{"PMI_SIZE", 1, "a PMI launcher such as Hydra", keep_descriptor},
    Trace{"PMI_RANK", 0, "a PMI launcher such as Hydra", keep_descriptor},
    Trace{"PMI_ID", -1, "Hydra", "Leave out -pmi-port"},
    Trace{"PMIX_RANK", 0, "a PMIx launcher", "Pass on all of its PMIX_ variables"},
    Trace{"OMPI_COMM_WORLD_SIZE", 1, "Open MPI's launcher", "Pass on all of its PMIX_ variables"},
    Trace{"SLURM_STEP_NUM_TASKS", 1, "Slurm's srun", "Give srun --mpi=pmix or --mpi=pmi2"},
    Trace{"MPIRUN_NPROCS", 1, "MVAPICH's mpirun_rsh", "Use Hydra"},
    Trace{"PALS_RANKID", 0, "PALS", "Have it serve PMIx"},
    Trace{"ALPS_APP_PE", 0, "aprun", "Use a launcher that serves PMIx"},
};

Result<std::unique_ptr<Job>> run_alone_unless_one_of_several(const char* const* environment) {
  for (const Trace& trace : traces) {
    const std::string_view value = look_up(environment, trace.variable);
    if (to_number(value).value_or(trace.when_alone) <= trace.when_alone) continue;
    return fail(
        Errc::invalid,
        fmt::format("this process was started as one of several by {} ({}={}), but with no way "
                    "to reach the others. {}, or start it with `weft run`, or unset {} to run it alone",
                    trace.launcher, trace.variable, value, trace.remedy, trace.variable));
  }
  return nullptr;
}

/// The name of a socket that the rank holds, so that what it starts can tell that the rank is taken.
/// PMI gives a job no name, but its launchers give each a session of its own.
std::string claim_name(const char* const* environment) {
  std::string identity = look_up(environment, "PMIX_NAMESPACE").empty() ? std::to_string(::getsid(0)) : "";
  for (const std::string_view name :
       {"PMIX_NAMESPACE", "PMIX_RANK", "PMIX_SERVER_URI2", "PMI_RANK", "SLURM_JOB_ID", "SLURM_STEP_ID"})
    identity += fmt::format(" {}", look_up(environment, name));
  return fmt::format("weft-rank-{}-{:016x}", ::getuid(), std::hash<std::string>()(identity));
}

/// The rank accepts no calls, so its queue may be full.
bool is_taken(const std::string& claim) {
  const Result<Fd> called = connect_unix(claim);
  return called || called.error().code == Errc::try_again;
}

}  // namespace

Result<std::unique_ptr<Job>> join_foreign_launcher(const char* const* environment) {
  const bool has_pmix = !look_up(environment, "PMIX_NAMESPACE").empty();
  if (!has_pmix && look_up(environment, "PMI_FD").empty())
    return run_alone_unless_one_of_several(environment);

  const bool has_pmi = has_pmi_socket(environment);
  const std::string name = claim_name(environment);
  Result<Fd> claim = listen_unix(name);
  if (!has_pmi && !claim && is_taken(name)) return nullptr;
  if (!has_pmi && !has_pmix) return run_alone_unless_one_of_several(environment);

  // A second try would wait for ranks that have gone on.
  static std::atomic<bool> has_tried = false;
  if (has_tried.exchange(true)) return fail(Errc::invalid, "a process can join its launcher's job only once");
  const Result<Settings> settings = read_settings(environment);
  if (!settings) return Failure(settings.error());
  const int threads_before = has_pmi ? 0 : count_threads();
  Result<std::unique_ptr<Manager>> manager = has_pmi ? connect_pmi(environment) : connect_pmix();
  if (!manager) return Failure(about_launcher(manager.error()));
  auto job = std::make_unique<ForeignJob>(std::move(*manager), has_pmi ? 0 : count_threads() - threads_before,
                                          std::move(claim).value_or(Fd()));
  if (auto opened = job->open(*settings); !opened) return Failure(about_launcher(opened.error()));
  return job;
}

}  // namespace weft::bootstrap
