#include "launch/site.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <filesystem>

#include "base/log.hpp"
#include "base/text.hpp"
#include "launch/rank_variables.hpp"
#include "launch/redirect/redirect.hpp"

namespace weft::launch {
namespace {

/// OMP_NUM_THREADS may list a number for each level of nesting.
int threads_of(const Program& program) {
  return to_number(split(program.environment.get("OMP_NUM_THREADS").value_or(""), ',').front()).value_or(0);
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

}  // namespace

bool Assignment::is_sound() const noexcept {
  int size = 0;
  for (const Program& program : request.programs) {
    if (program.command.empty() || program.ranks < 0 || __builtin_add_overflow(size, program.ranks, &size))
      return false;
  }
  return std::ranges::all_of(ranks, [&](int rank) { return rank >= 0 && rank < size; });
}

Site::Site(Assignment assignment, std::string prefix, Poller& poller, Mailbox& launcher)
    : request_(std::move(assignment.request)),
      ranks_(std::move(assignment.ranks)),
      spans_hosts_(assignment.spans_hosts),
      prefix_(std::move(prefix)),
      launcher_(launcher),
      supervisor_(poller, launcher) {}

void Site::prepare() {
  const Result<> prepared = check_programs().and_then([&] { return choose_placement(); }).and_then([&] {
    return supervisor_.open();
  });
  if (!prepared) return complain(prepared.error());
  launcher_.tell(Topic::ready);
}

Result<> Site::check_programs() {
  for (const int rank : ranks_) {
    const int index = program_of(rank);
    if (executables_.contains(index)) continue;
    Program& program = request_.programs[index];
    auto executable = settle_directory(program).and_then([&] { return find_executable(program); });
    if (!executable) return Failure(executable.error());
    if (auto redirected = redirect(*executable, prefix_, program.environment); !redirected) return redirected;
    program.environment.set("WEFT_JOB", supervisor_.job_name());
    executables_.emplace(index, std::move(*executable));
  }
  return {};
}

Result<> Site::choose_placement() {
  int threads = 0;
  for (const auto& [index, path] : executables_)
    threads = std::max(threads, threads_of(request_.programs[index]));
  const Demand demand{static_cast<int>(ranks_.size()), threads > 0 ? std::optional(threads) : std::nullopt};
  return Placement::choose(request_.policy, demand).map([&](Placement placement) {
    placement_ = std::move(placement);
    for (int local = 0; request_.report_bindings && local < demand.ranks; ++local) {
      launcher_.tell(Topic::notice, LogLevel::info,
                     fmt::format("rank {} {}", ranks_[local], placement_.describe(local)));
    }
  });
}

void Site::start(const Key& key, int input, Output& output) {
  const Result<> started = start_ranks(key, input, output);
  if (started) return;
  complain(started.error());
  supervisor_.report_if_all_ended();
}

Result<> Site::start_ranks(const Key& key, int input, Output& output) {
  const Fd nothing(::open("/dev/null", O_RDONLY | O_CLOEXEC));
  if (!nothing) return fail_errno("opening /dev/null");
  bootstrap::Place place{.size = request_.size(),
                         .crowded = placement_.is_crowded(),
                         .key = key,
                         .survives = request_.survives,
                         .spans_hosts = spans_hosts_,
                         .local_size = static_cast<int>(ranks_.size())};
  for (; place.local_rank < place.local_size; ++place.local_rank) {
    place.rank = ranks_[place.local_rank];
    place.program = program_of(place.rank);
    auto child = start_rank(place, place.rank == request_.input_rank ? input : nothing.get(), output);
    if (!child) return Failure(child.error());
    supervisor_.add(place, std::move(*child));
  }
  return {};
}

Result<Child> Site::start_rank(const bootstrap::Place& place, int input, Output& output) {
  Program& program = request_.programs[place.program];
  Position position{place.rank, place.size, 0, place.local_rank, place.local_size};
  if (request_.pretend_hosts != 0) {
    position = position_of(place.rank, place.size, request_.pretend_hosts);
    program.environment.set("WEFT_PRETEND_HOST", fmt::format("host{}", position.host));
  }
  set_rank_variables(position, program.environment);

  return output.connect(place.rank).and_then([&](const Output::Ends& ends) {
    return spawn({.executable = executables_.at(place.program),
                  .command = program.command,
                  .environment = program.environment,
                  .directory = program.directory,
                  .streams = {input, ends.output.get(), (ends.error ? ends.error : ends.output).get()},
                  .cpus = placement_.cpus_of(place.local_rank)});
  });
}

void Site::obey(const Message& order) {
  int number = 0;
  std::vector<int> ranks;
  Question question{};
  if (order.topic == Topic::table) {
    supervisor_.switchboard().publish(*order.body);
  } else if (order.topic == Topic::deaths && order.read(ranks)) {
    for (const int rank : ranks) supervisor_.switchboard().announce_death(rank);
  } else if (order.topic == Topic::signal && order.read(number)) {
    supervisor_.pass_on(number);
  } else if (order.topic == Topic::kill && order.read(number)) {
    supervisor_.kill(number);
  } else if (order.topic == Topic::question && order.read(question)) {
    supervisor_.ask(question);
  }
}

int Site::program_of(int rank) const {
  int index = 0;
  for (; rank >= request_.programs.at(index).ranks; ++index) rank -= request_.programs[index].ranks;
  return index;
}

void Site::complain(const Error& error) {
  const Verdict verdict = Verdict::on(error);
  launcher_.tell(Topic::trouble, verdict.status, verdict.message);
}

}  // namespace weft::launch
