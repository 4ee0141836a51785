#pragma once

#include <string_view>

#include "base/error.hpp"
#include "launch/placement/policy.hpp"

// The values of the placement options, in Hydra's spelling and in Open MPI's.
namespace weft::cli {

[[nodiscard]] Result<> parse_bind_to(std::string_view value, launch::Policy& into);

/// What --map-by says beyond one host's policy.
struct Mapping {
  bool is_per_part;  ///< It is of the form ppr:N:PART, which implies a number of ranks.
  bool is_by_host;
};
[[nodiscard]] Result<Mapping> parse_map_by(std::string_view value, launch::Policy& into);

/// A whole number from 1 up to a bound that keeps sums and products safe.
[[nodiscard]] Result<int> parse_count(std::string_view value);

}  // namespace weft::cli
