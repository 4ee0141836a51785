#pragma once

#include <memory>

#include "bootstrap/job.hpp"

namespace weft::bootstrap {

/// A process manager that is not Weft's, such as Slurm's, Hydra or PRRTE.
class Manager : Pinned {
 public:
  virtual ~Manager() = default;

  /// With no key, and only what the manager knows.
  [[nodiscard]] virtual Place place() const = 0;

  /// Every rank calls this with what it has to say, which may be nothing, and gets what the first
  /// `speakers` ranks said. It sleeps until the slowest rank has.
  [[nodiscard]] virtual Result<std::vector<Blob>> share(Bytes ours, int speakers) = 0;

  virtual void finalize() noexcept = 0;
  /// Has it end the job. It may do so before this returns.
  virtual void abort_job(int status) noexcept = 0;
};

/// Whether PMI_FD is a socket that we have inherited, and that no rank has taken for itself.
[[nodiscard]] bool has_pmi_socket(const char* const* environment);
/// Speaks PMI's first wire protocol, which Hydra and Slurm's `--mpi=pmi2` both serve.
[[nodiscard]] Result<std::unique_ptr<Manager>> connect_pmi(const char* const* environment);
/// Loads the PMIx client library, which reads the process's own environment.
[[nodiscard]] Result<std::unique_ptr<Manager>> connect_pmix();

}  // namespace weft::bootstrap
