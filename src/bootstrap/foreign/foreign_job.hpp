#pragma once

#include "bootstrap/job.hpp"

namespace weft::bootstrap {

/// Joins the job of the PMI or PMIx launcher that `environment` names. The result is null if there is none,
/// and an error if one has started several processes but cannot be joined. It is null, too, if the rank is
/// taken: this process is then something that the rank started.
[[nodiscard]] Result<std::unique_ptr<Job>> join_foreign_launcher(const char* const* environment);

}  // namespace weft::bootstrap
