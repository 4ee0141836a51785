#pragma once

#include <optional>

#include "row.hpp"

namespace bench {

struct Method {
  double batch_seconds;  ///< A shorter batch does not count.
  int batches;           ///< A slow row stops after fewer, once it has had the time that these would take.
};

/// Seconds per operation: the median over batches, each timed from its first start to its last end.
/// Collective over `team`. Empty if any rank saw wrong data.
[[nodiscard]] std::optional<double> measure(Row& row, const Method& method, MPI_Comm team);

}  // namespace bench
