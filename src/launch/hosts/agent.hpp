#pragma once

#include <string>

namespace weft::launch {

/// `weft launch-agent`: runs one host's part of a job for a launcher elsewhere, whose invitation is on
/// standard input. It kills its ranks and returns when it is dismissed, or when the launcher has gone or is
/// out of reach.
[[nodiscard]] int run_agent(const std::string& prefix);

}  // namespace weft::launch
