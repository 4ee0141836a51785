#pragma once

#include <span>

#include "base/error.hpp"
#include "launch/request.hpp"

namespace weft::cli {

struct RunOptions {
  enum class Action : std::uint8_t { run, show_help, show_version };

  Action action = Action::run;
  launch::Request request;
  /// Each host is to take as many ranks as `--map-by ppr` has room for.
  bool maps_per_part = false;
  /// Nor was a number of ranks given, so the one program is to fill them all.
  bool fills_hosts = false;
};

/// Reads the arguments of `weft run`, which are those of mpiexec: an option takes one dash or two, and
/// a lone colon starts another program. `inherited` is the launcher's own environment.
[[nodiscard]] Result<RunOptions> parse_run_options(std::span<const std::string> arguments,
                                                   const launch::Environment& inherited);

[[nodiscard]] std::string run_help();
/// One line of that, for a command that takes the same option. There must be one of this name.
[[nodiscard]] std::string help_on_run_option(std::string_view name);

}  // namespace weft::cli
