#pragma once

#include "bootstrap/job.hpp"

namespace weft::bootstrap {

/// Joins the job of the `weft run` that listens on `name`. The result is null if the rank is taken:
/// this process is then something that the rank started, and has only inherited its environment.
[[nodiscard]] Result<std::unique_ptr<Job>> join_launcher(std::string_view name, int rank,
                                                         std::string_view proxy);

void flush_streams_for_exit() noexcept;

}  // namespace weft::bootstrap
