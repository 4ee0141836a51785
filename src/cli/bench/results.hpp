#pragma once

#include <string>
#include <vector>

namespace weft::cli {

struct BenchRow {
  std::size_t size;
  double latency;  ///< Seconds, one way.
  double rate;     ///< Messages a second.
  double put;      ///< Seconds, to remote completion.
  double get;
};

struct BenchResults {
  std::string link;
  std::vector<BenchRow> rows;
  double fetch_add = 0;  ///< Seconds, on 8 bytes.
  double compare_swap = 0;

  [[nodiscard]] std::string as_text() const;
  [[nodiscard]] std::string as_json() const;
};

}  // namespace weft::cli
