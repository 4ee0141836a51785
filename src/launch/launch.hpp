#pragma once

#include <string>

#include "launch/request.hpp"

namespace weft::launch {

inline constexpr int usage_status = 2;

/// Runs a job to its end, shows its one message if it failed, and returns its exit status.
/// `prefix` is where Weft is installed. This takes over the process's signals, children and streams.
[[nodiscard]] int run_job(Request request, const std::string& prefix);

}  // namespace weft::launch
