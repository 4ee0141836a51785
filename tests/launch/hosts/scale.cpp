// Measures what a job costs on namespace hosts, for the table in docs/clusters.md.

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "launch/jobs.hpp"
#include "support/hosts.hpp"

namespace weft::test {
namespace {

Command job_of(const Hosts& hosts, int ranks_each, const std::string& steps) {
  return job({"--rsh", Hosts::rsh(), "--hosts", hosts.list(ranks_each), built("actor_standard"), steps});
}

double median_milliseconds(const Command& command) {
  std::array<double, 5> times{};
  for (double& time : times) {
    const auto start = std::chrono::steady_clock::now();
    if (const Outcome outcome = run(command); outcome.status != 0) throw std::runtime_error(outcome.err);
    time = std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
  }
  std::ranges::sort(times);
  return times[times.size() / 2];
}

/// Of the median rank, once all have taken these steps: its share of memory, and its descriptors.
std::string footprint(const Hosts& hosts, int count, int ranks_each, const std::string& steps) {
  Process launcher(job_of(hosts, ranks_each, steps + " barrier pid hang"));
  if (!launcher.wait_for_output("\n", count * ranks_each)) throw std::runtime_error(launcher.finish().err);
  std::vector<long> kibibytes;
  std::vector<long> descriptors;
  for (const pid_t pid : pids_in(launcher.output_so_far())) {
    std::ifstream memory(fmt::format("/proc/{}/smaps_rollup", pid));
    for (std::string word; memory >> word && word != "Pss:";) {
    }
    memory >> kibibytes.emplace_back();
    descriptors.push_back(
        std::distance(std::filesystem::directory_iterator(fmt::format("/proc/{}/fd", pid)), {}));
  }
  std::ranges::sort(kibibytes);
  std::ranges::sort(descriptors);
  return fmt::format("{:.1f} MiB, {}", static_cast<double>(kibibytes[kibibytes.size() / 2]) / 1024,
                     descriptors[descriptors.size() / 2]);
}

}  // namespace
}  // namespace weft::test

int main() {
  using namespace weft::test;
  fmt::print(
      "| Ranks | Hosts | Start and end | With an all-to-all | A rank, after a barrier | After an all-to-all "
      "|\n");
  for (const auto& [count, each] : {std::pair{2, 4}, {8, 8}, {16, 16}}) {
    const Hosts hosts(count);
    const double bare = median_milliseconds(job_of(hosts, each, "init finalize"));
    const double busy = median_milliseconds(job_of(hosts, each, "init all-to-all finalize"));
    const std::string idle = footprint(hosts, count, each, "init");
    fmt::print("| {} | {} | {:.0f} ms | {:.0f} ms | {} | {} |\n", count * each, count, bare, busy, idle,
               footprint(hosts, count, each, "init all-to-all"));
  }
}
