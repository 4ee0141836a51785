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
  launch::Request& request = options->request;
  if (options->fills_hosts || (options->maps_per_part && request.hosts.size() > 1)) {
    const auto ranks = launch::ranks_that_fit(request.policy);
    if (!ranks) return report(ranks.error());
    request.ranks_per_host = *ranks;
    const int hosts = std::max({static_cast<int>(request.hosts.size()), request.pretend_hosts, 1});
    if (options->fills_hosts) request.programs.front().ranks = *ranks * hosts;
  }
  return launch::run_job(std::move(request), install_prefix());
}

}  // namespace weft::cli
