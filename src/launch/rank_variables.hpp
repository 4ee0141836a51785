#pragma once

#include "launch/environment.hpp"

namespace weft::launch {

/// A rank's position in its job and on its host.
struct Position {
  int rank;
  int size;
  int host;
  int local_rank;
  int local_size;
};

/// Ranks fill the hosts in blocks, whose sizes differ by one at most. `hosts` is from 1 to `size`.
[[nodiscard]] Position position_of(int rank, int size, int hosts) noexcept;

/// Sets what job scripts read, under the names of Weft, Hydra and Open MPI.
void set_rank_variables(const Position& position, Environment& environment);

}  // namespace weft::launch
