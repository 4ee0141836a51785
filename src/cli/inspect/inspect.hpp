#pragma once

#include <optional>

// Each returns the status to exit with.
namespace weft::cli {

/// `weft ps`
[[nodiscard]] int list_jobs(bool wants_json);

struct InspectOptions {
  std::optional<int> job;  ///< Not needed if just one runs.
  bool wants_json = false;
  bool wants_dot = false;
};

/// `weft inspect`
[[nodiscard]] int inspect(const InspectOptions& options);

}  // namespace weft::cli
