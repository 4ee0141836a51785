#pragma once

#include <memory>

#include "support/hosts.hpp"

namespace weft::test {

/// A job of chaos_rank on all the hosts. It goes on until finish().
class BusyJob {
 public:
  struct Plan {
    int hosts = 3;
    int ranks_each = 2;
    std::string traffic = "two-sided";
    std::uint64_t seed = 1;
    bool survives = false;
    std::vector<std::string> environment;
  };

  /// Returns when every rank has left MPI_Init, and throws if one does not.
  BusyJob(const Hosts& hosts, const Plan& plan);

  [[nodiscard]] pid_t process_of(int rank) const;
  /// The ranks end after one more good round.
  Outcome finish();

 private:
  std::unique_ptr<Process> launcher_;
};

/// Whether just so many ranks have finished together, with status 0.
[[nodiscard]] bool has_finished(const Outcome& outcome, int ranks);

}  // namespace weft::test
