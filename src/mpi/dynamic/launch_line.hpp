#pragma once

#include "base/wire.hpp"
#include "mpi/dynamic/dynamic.hpp"

namespace weft::mpi {

/// A spawn, in the launcher's words.
struct LaunchLine {
  std::vector<std::string> arguments;  ///< What follows `weft run`.
  std::string programs;                ///< Their names, for messages.
  Blob starts;                         ///< For each process asked for, whether it is started.
  bool leaves_host = false;
};

/// Raises for a wrong count or info value.
[[nodiscard]] LaunchLine launch_line_for(std::span<const Offspring> programs);

}  // namespace weft::mpi
