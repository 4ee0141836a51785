#pragma once

#include <sched.h>

#include <string>

#include "base/error.hpp"
#include "launch/placement/policy.hpp"

namespace weft::launch {

/// Processors in the form that the kernel takes.
class CpuMask {
 public:
  explicit CpuMask(const Cpus& cpus);
  /// Binds the calling thread. Safe between vfork and exec.
  [[nodiscard]] bool apply() const noexcept;

 private:
  std::vector<cpu_set_t> sets_;
};

/// The processors that this process may run on.
[[nodiscard]] Cpus allowed_cpus();

/// How many processors' worth of time the tightest control group above us grants, if any sets a limit.
/// `root` stands in for "/" in tests.
[[nodiscard]] std::optional<double> cpu_quota(const std::string& root = "");

/// Both use the kernel's form of a list, such as "0-3,8".
[[nodiscard]] std::string format_list(const std::vector<int>& ascending);
[[nodiscard]] Result<Cpus> parse_cpus(std::string_view list);

}  // namespace weft::launch
