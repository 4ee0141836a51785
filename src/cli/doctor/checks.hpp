#pragma once

#include <string>
#include <vector>

#include "base/settings.hpp"

namespace weft::cli {

struct Finding {
  enum class Grade : std::uint8_t { ok, warning, problem };

  Grade grade;
  std::string topic;
  std::string text;  ///< Unless all is well, it also says what to do.
};
using Findings = std::vector<Finding>;

/// What a host can tell by itself. Run it as a rank, since a remote shell's limits are not a login's.
[[nodiscard]] Findings check_host(const Settings& settings);

/// Run it as a job with one rank on each host. Each finds out how well it reaches the others.
[[nodiscard]] Result<Findings> check_network(const Settings& settings, const std::string& own_name);

}  // namespace weft::cli
