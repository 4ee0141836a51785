#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/clock.hpp"
#include "launch/environment.hpp"
#include "launch/placement/policy.hpp"

namespace weft::launch {

/// One entry of an `A : B` list.
struct Program {
  std::vector<std::string> command;
  int ranks = 1;
  Environment environment;
  std::string directory;    ///< Empty for the launcher's own.
  std::string search_path;  ///< Looked through before PATH.
};

inline constexpr int no_rank = -1;

/// A job as the user asked for it.
struct Request {
  std::vector<Program> programs;
  Policy policy;
  int pretend_hosts = 0;
  int input_rank = 0;  ///< Who reads standard input, or no_rank.
  bool tag_output = false;
  bool report_bindings = false;
  bool survives = false;  ///< The job goes on after a death.
  std::optional<Duration> timeout;

  [[nodiscard]] int size() const noexcept {
    int ranks = 0;
    for (const Program& program : programs) ranks += program.ranks;
    return ranks;
  }
};

}  // namespace weft::launch
