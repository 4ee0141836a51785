#pragma once

#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "base/clock.hpp"
#include "launch/environment.hpp"
#include "launch/hosts/host_list.hpp"
#include "launch/placement/policy.hpp"

namespace weft::launch {

/// One entry of an `A : B` list.
struct Program {
  std::vector<std::string> command;
  int ranks = 1;
  Environment environment;
  std::string directory;    ///< Empty for the launcher's own.
  std::string search_path;  ///< Looked through before PATH.
  HostList hosts;           ///< Empty for the job's.

  static auto fields(auto& self) {
    return std::tie(self.command, self.ranks, self.environment, self.directory, self.search_path);
  }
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

  HostList hosts;  ///< Empty for this one alone.
  std::optional<int> ranks_per_host;
  bool deals_to_hosts = false;  ///< One rank at a time, rather than filling each host in turn.
  std::string rsh;              ///< Empty for ssh, or for srun inside a Slurm allocation.

  [[nodiscard]] int size() const noexcept {
    int ranks = 0;
    for (const Program& program : programs) ranks += program.ranks;
    return ranks;
  }

  /// What another host needs to know.
  static auto fields(auto& self) {
    return std::tie(self.programs, self.policy, self.pretend_hosts, self.input_rank, self.report_bindings,
                    self.survives);
  }
};

}  // namespace weft::launch
