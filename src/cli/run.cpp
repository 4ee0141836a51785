#include <fmt/core.h>
#include <unistd.h>

#include "cli/commands.hpp"
#include "cli/run_options.hpp"
#include "launch/launch.hpp"
#include "launch/placement/placement.hpp"

namespace weft::cli {

int run(Arguments arguments) {
  auto options = parse_run_options(arguments, launch::Environment(environ));
  if (!options) return report(options.error());
  if (options->action == RunOptions::Action::show_version) return show_version();
  if (options->action == RunOptions::Action::show_help) {
    fmt::print("{}", run_help());
    return 0;
  }
  if (options->fills_machine) {
    const auto ranks = launch::ranks_that_fit(options->request.policy);
    if (!ranks) return report(ranks.error());
    options->request.programs.front().ranks *= *ranks;
  }
  return launch::run_job(std::move(options->request), install_prefix());
}

}  // namespace weft::cli
