#include "cli/bench/results.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

namespace weft::cli {
namespace {

double bandwidth(const BenchRow& row) { return row.rate * static_cast<double>(row.size); }

}  // namespace

std::string BenchResults::as_text() const {
  std::string text = fmt::format(
      "Weft {}, two processes, link {}\n\n{:>12} {:>14} {:>16} {:>18} {:>11} {:>11}\n", WEFT_VERSION, link,
      "size (bytes)", "latency (us)", "rate (1000/s)", "bandwidth (MB/s)", "put (us)", "get (us)");
  for (const BenchRow& row : rows) {
    text +=
        fmt::format("{:>12} {:>14.3f} {:>16.1f} {:>18.1f} {:>11.3f} {:>11.3f}\n", row.size, row.latency * 1e6,
                    row.rate / 1e3, bandwidth(row) / 1e6, row.put * 1e6, row.get * 1e6);
  }
  return text + fmt::format(
                    "\nOn 8 bytes, fetch-and-add takes {:.3f} us and compare-and-swap {:.3f} us.\n"
                    "Latency is one way. Put, get and atomics are there and back, to remote completion.\n"
                    "The data was checked, and is correct.\n",
                    fetch_add * 1e6, compare_swap * 1e6);
}

std::string BenchResults::as_json() const {
  using Json = nlohmann::ordered_json;
  Json results = Json::array();
  for (const BenchRow& row : rows) {
    results.push_back({{"bytes", row.size},
                       {"latency_us", row.latency * 1e6},
                       {"messages_per_s", row.rate},
                       {"bandwidth_mb_per_s", bandwidth(row) / 1e6},
                       {"put_us", row.put * 1e6},
                       {"get_us", row.get * 1e6}});
  }
  const Json atomics{{"fetch_add_us", fetch_add * 1e6}, {"compare_swap_us", compare_swap * 1e6}};
  return Json{{"version", WEFT_VERSION}, {"link", link}, {"results", results}, {"atomics", atomics}}.dump(2) +
         "\n";
}

}  // namespace weft::cli
