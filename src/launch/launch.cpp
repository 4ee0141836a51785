#include "launch/launch.hpp"

#include <fmt/format.h>
#include <pthread.h>

#include <filesystem>
#include <set>

#include "base/settings.hpp"
#include "base/text.hpp"
#include "launch/descriptors.hpp"
#include "launch/placement/cpus.hpp"
#include "launch/placement/placement.hpp"
#include "launch/rank_variables.hpp"
#include "launch/redirect/redirect.hpp"
#include "launch/streams/input.hpp"
#include "launch/streams/output.hpp"
#include "launch/supervisor.hpp"

namespace weft::launch {
namespace {

/// How long a good job's output stays open for what its ranks left running, such as a `tee`.
constexpr Duration linger = std::chrono::seconds(2);

/// The statuses are a shell's.
Verdict verdict_on(const Error& error) {
  switch (error.code) {
    case Errc::invalid:
      return {usage_status, error.message};
    case Errc::denied:
      return {126, error.message};
    case Errc::unreachable:
      return {127, error.message};
    default:
      return {1, error.message};
  }
}

/// Shows each warning once, and tells the ranks that they need not.
Result<> check_settings(Request& request) {
  std::set<std::string> shown;
  for (Program& program : request.programs) {
    const auto settings = read_settings(pointers_to(program.environment.entries()).data());
    if (!settings) return Failure(settings.error());
    for (const std::string& warning : settings->warnings) {
      if (shown.insert(warning).second) Log{settings->log}.warning(warning);
    }
    if (settings->unknown_names.empty()) continue;
    program.environment.set("WEFT_REPORTED", fmt::format("{}", fmt::join(settings->unknown_names, ",")));
  }
  return {};
}

/// OMP_NUM_THREADS may list a number for each level of nesting.
Demand demand_of(const Request& request) {
  int most = 0;
  for (const Program& program : request.programs) {
    const auto threads =
        to_number(split(program.environment.get("OMP_NUM_THREADS").value_or(""), ',').front());
    most = std::max(most, threads.value_or(0));
  }
  return {request.size(), most > 0 ? std::optional(most) : std::nullopt};
}

Result<> settle_directory(Program& program) {
  if (program.directory.empty()) return {};
  std::error_code problem;
  const std::filesystem::path real = std::filesystem::canonical(program.directory + "/.", problem);
  if (problem) {
    return fail(Errc::invalid, fmt::format("cannot work in '{}': {}", program.directory, problem.message()));
  }
  program.directory = real;
  program.environment.set("PWD", program.directory);
  return {};
}

/// One job, from the first check to the last line of output.
class Launch {
 public:
  Launch(Request request, std::string prefix)
      : request_(std::move(request)), prefix_(std::move(prefix)), output_(request_.tag_output) {}

  /// Finds all that can be found wrong before any rank starts.
  Result<> prepare();
  Result<Verdict> run();

 private:
  Result<> start_ranks(Supervisor& supervisor, const Input& input);
  Result<Child> start_rank(const bootstrap::Place& place, const Input& input);

  Request request_;
  std::string prefix_;
  std::vector<std::string> executables_;  // By program.
  Placement placement_;
  Output output_;
};

Result<> Launch::prepare() {
  if (auto checked = check_settings(request_); !checked) return checked;
  for (Program& program : request_.programs) {
    auto executable = settle_directory(program).and_then([&] { return find_executable(program); });
    if (!executable) return Failure(executable.error());
    if (auto redirected = redirect(*executable, prefix_, program.environment); !redirected) return redirected;
    executables_.push_back(std::move(*executable));
  }

  auto placement = Placement::choose(request_.policy, demand_of(request_));
  if (!placement) return Failure(placement.error());
  placement_ = std::move(*placement);
  for (int rank = 0; request_.report_bindings && rank < request_.size(); ++rank) {
    Log{LogLevel::info}.info(placement_.describe(rank));
  }
  return {};
}

Result<Verdict> Launch::run() {
  auto input = Input::open();
  if (!input) return Failure(input.error());
  auto poller = Poller::open();
  if (!poller) return Failure(poller.error());
  auto signals = Signals::open();
  if (!signals) return Failure(signals.error());
  Supervisor supervisor(request_.size(), std::move(*poller), std::move(*signals));
  if (auto opened = supervisor.open(); !opened) return Failure(opened.error());

  const Result<> started = start_ranks(supervisor, *input).and_then([&] { return output_.start(); });
  if (!started) supervisor.give_up(verdict_on(started.error()));
  if (started && request_.input_rank != no_rank) input->start();
  Verdict verdict = supervisor.watch(request_.timeout);

  Signals::release();
  output_.finish(verdict.message.empty() ? linger : Duration::zero());
  // Ranks that lose their output die of SIGPIPE, which is not the cause.
  if (const auto& lost = output_.failure()) verdict = {std::max(verdict.status, 1), lost->message};
  if (!verdict.message.empty()) output_.make_room_for_message();
  return verdict;
}

Result<> Launch::start_ranks(Supervisor& supervisor, const Input& input) {
  bootstrap::Place place{.size = request_.size(),
                         .crowded = placement_.is_crowded(),
                         .key = make_random<Key>(),
                         .survives = request_.survives,
                         .local_size = request_.size()};
  for (Program& program : request_.programs) {
    program.environment.set("WEFT_JOB", supervisor.job_name());
    for (const int end = place.rank + program.ranks; place.rank < end; ++place.rank) {
      place.local_rank = place.rank;
      auto child = start_rank(place, input);
      if (!child) return Failure(child.error());
      supervisor.add(place, std::move(*child));
    }
    ++place.program;
  }
  return {};
}

Result<Child> Launch::start_rank(const bootstrap::Place& place, const Input& input) {
  Program& program = request_.programs[place.program];
  const Position position = position_of(place.rank, place.size, std::max(request_.pretend_hosts, 1));
  set_rank_variables(position, program.environment);
  if (request_.pretend_hosts != 0)
    program.environment.set("WEFT_PRETEND_HOST", fmt::format("host{}", position.host));

  return output_.connect(place.rank).and_then([&](const Output::Ends& ends) {
    return spawn({.executable = executables_[place.program],
                  .command = program.command,
                  .environment = program.environment,
                  .directory = program.directory,
                  .streams = {place.rank == request_.input_rank ? input.for_reader() : input.for_others(),
                              ends.output.get(), (ends.error ? ends.error : ends.output).get()},
                  .cpus = placement_.cpus_of(place.rank)});
  });
}

Result<Verdict> prepare_and_run(Request request, const std::string& prefix) {
  const auto reserved = reserve_descriptors(request.size(), static_cast<int>(allowed_cpus().size()));
  if (!reserved) return Failure(reserved.error());
  Launch launch(std::move(request), prefix);
  return launch.prepare().and_then([&] { return launch.run(); });
}

// By default a thread's stack is as large as `ulimit -s`, which job scripts raise for their ranks' sake.
void keep_thread_stacks_modest() noexcept {
  pthread_attr_t modest;
  ::pthread_attr_init(&modest);
  ::pthread_attr_setstacksize(&modest, 8 * mib);
  ::pthread_setattr_default_np(&modest);
  ::pthread_attr_destroy(&modest);
}

}  // namespace

int run_job(Request request, const std::string& prefix) {
  keep_thread_stacks_modest();
  const Result<Verdict> outcome = prepare_and_run(std::move(request), prefix);
  const Verdict verdict = outcome ? *outcome : verdict_on(outcome.error());
  if (!verdict.message.empty()) Log().error(verdict.message);
  return verdict.status;
}

}  // namespace weft::launch
