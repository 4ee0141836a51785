#pragma once

#include <vector>

#include "cli/commands.hpp"

namespace weft::cli {

struct BenchOptions {
  std::vector<std::size_t> sizes{8, 256, 4096, 65536, 1048576};
  int milliseconds = 40;
  std::string links;
  bool as_json = false;
};

/// Measures as one rank of a job of two. Outside a job, it starts one that runs `weft` with `arguments`.
[[nodiscard]] int bench(const BenchOptions& options, Arguments arguments);

}  // namespace weft::cli
