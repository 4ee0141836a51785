#include "cli/inspect/inspect.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/log.hpp"
#include "bootstrap/inspection/inspector.hpp"
#include "bootstrap/inspection/report.hpp"
#include "bootstrap/inspection/wording.hpp"
#include "cli/commands.hpp"
#include "cli/inspect/formats.hpp"
#include "launch/source_lines.hpp"

namespace weft::cli {
namespace {

using namespace bootstrap;

constexpr std::string_view where_to_ask =
    "Ask on the host of `weft run`, or under another launcher on that of rank 0";

Result<DeskName> choose_desk(std::optional<int> job) {
  std::vector<DeskName> desks = find_desks();
  if (job) std::erase_if(desks, [&](const DeskName& desk) { return desk.job != job; });
  if (desks.empty()) {
    return fail(Errc::unreachable, job ? fmt::format("you have no job {} here (see `weft ps`)", *job)
                                       : fmt::format("you have no job here. {}", where_to_ask));
  }
  if (desks.size() == 1 || job) return desks.front();
  std::vector<int> jobs(desks.size());
  std::ranges::transform(desks, jobs.begin(), &DeskName::job);
  return fail(Errc::invalid, fmt::format("name one of your jobs: {} (see `weft ps`)", fmt::join(jobs, ", ")));
}

Error about(const DeskName& desk, const Error& error) {
  return {error.code, fmt::format("cannot ask job {}: {}", desk.job, error.message)};
}

}  // namespace

int list_jobs(bool wants_json) {
  std::vector<Picture> jobs;
  for (const DeskName& desk : find_desks()) {
    if (Result<Picture> job = ask_at(desk, false, Inspector::patience)) {
      jobs.push_back(std::move(*job));
    } else if (job.error().code != Errc::unreachable && job.error().code != Errc::denied) {
      Log().warning(about(desk, job.error()).message);
    }
  }
  if (wants_json) {
    fmt::print("{}", as_json(jobs));
    return 0;
  }
  constexpr std::array states{"running", "probable deadlock", "deadlock"};
  const auto print_row = [](const auto&... cells) {
    fmt::print("{:>8}  {:>6}  {:>12}  {:<17}  {}\n", cells...);
  };
  print_row("JOB", "RANKS", "TIME", "STATE", "COMMAND");
  for (Picture& job : jobs) {
    std::ranges::replace(job.command, '\n', ' ');
    print_row(job.job, job.size, describe(job.age), states.at(static_cast<std::size_t>(job.deadlock)),
              job.command);
  }
  return 0;
}

int inspect(const InspectOptions& options) {
  Result<Picture> picture = choose_desk(options.job).and_then([](const DeskName& desk) {
    return ask_at(desk, true, 3 * Inspector::patience).map_error([&](const Error& error) {
      return about(desk, error);
    });
  });
  if (!picture) return report(picture.error());
  launch::look_up_source_lines(*picture);
  if (options.wants_dot) {
    fmt::print("{}", as_dot(*picture));
  } else {
    fmt::print("{}", options.wants_json ? as_json(*picture) : full_report(*picture));
  }
  return 0;
}

}  // namespace weft::cli
