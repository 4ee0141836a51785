#pragma once

#include <string>
#include <vector>

namespace weft::cli {

struct BenchRow {
  std::size_t size;
  double latency;  ///< Seconds, one way.
  double rate;     ///< Messages a second.
};

struct BenchResults {
  std::string link;
  std::vector<BenchRow> rows;

  [[nodiscard]] std::string as_text() const;
  [[nodiscard]] std::string as_json() const;
};

}  // namespace weft::cli
