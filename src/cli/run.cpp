#include <fmt/core.h>
#include <unistd.h>

#include "base/log.hpp"
#include "cli/commands.hpp"
#include "cli/run_options.hpp"
#include "launch/launch.hpp"

namespace weft::cli {

int run(Arguments arguments) {
  auto options = parse_run_options(arguments, launch::Environment(environ));
  if (!options) {
    Log().error(options.error().message);
    return launch::usage_status;
  }
  if (options->action == RunOptions::Action::show_version) return show_version();
  if (options->action == RunOptions::Action::show_help) {
    fmt::print("{}", run_help());
    return 0;
  }
  return launch::run_job(std::move(options->request), install_prefix());
}

}  // namespace weft::cli
