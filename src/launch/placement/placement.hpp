#pragma once

#include <map>

#include "base/fd.hpp"
#include "launch/placement/plan.hpp"

namespace weft::launch {

/// Where a job's ranks run on this host. Here they count from 0.
/// While it exists, other jobs keep off the cores that it has bound.
class Placement {
 public:
  [[nodiscard]] static Result<Placement> choose(const Policy& policy, const Demand& demand);

  /// Empty if the rank keeps the launcher's own.
  [[nodiscard]] const Cpus& cpus_of(int rank) const noexcept {
    return bindings_.empty() ? only_ : bindings_[rank];
  }
  /// Whether there are more ranks than processors to run them.
  [[nodiscard]] bool is_crowded() const noexcept { return crowded_; }
  /// For --report-bindings: what follows "rank N".
  [[nodiscard]] std::string describe(int rank) const;

 private:
  void bind(const Topology& topology, const Policy& policy, const Demand& demand);

  Cpus usable_;
  Cpus only_;
  std::vector<Cpus> bindings_;
  std::string why_unbound_;
  std::map<int, Fd> claims_;  // By processor.
  bool crowded_ = false;
};

/// How many ranks `--map-by ppr` has room for.
[[nodiscard]] Result<int> ranks_that_fit(const Policy& policy);

}  // namespace weft::launch
