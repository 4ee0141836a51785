#include "chaos/busy_job.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <utility>

namespace weft::test {
namespace {

constexpr const char* stop_file = "/run/stop";

}  // namespace

BusyJob::BusyJob(const Hosts& hosts, const Plan& plan) {
  std::filesystem::remove(stop_file);
  Command command{.words = {staged("bin/weft"), "run", "--hosts", hosts.list(plan.ranks_each), "--rsh",
                            Hosts::rsh(), "--bind-to", "none"},
                  .environment = plan.environment,
                  .limit = std::chrono::seconds(90)};
  if (plan.survives) command.words.emplace_back("--survive");
  command.words.insert(command.words.end(), {CHAOS_RANK, plan.traffic, std::to_string(plan.seed), stop_file,
                                             plan.survives ? "recover" : "abort"});
  launcher_ = std::make_unique<Process>(command);
  if (!launcher_->wait_for_output(";\n", plan.hosts * plan.ranks_each))
    throw std::runtime_error("the job did not start: " + launcher_->finish().err);
}

pid_t BusyJob::process_of(int rank) const {
  const std::string& output = launcher_->output_so_far();
  const std::string start = fmt::format("rank {} is process ", rank);
  return std::stoi(output.substr(output.find(start) + start.size()));
}

Outcome BusyJob::finish() {
  std::ofstream(stop_file) << "stop\n";
  return ignoring_slow_starts(launcher_->finish());
}

bool has_finished(const Outcome& outcome, int ranks) {
  const std::vector<std::string> lines = lines_of(outcome.out);
  return outcome.status == 0 &&
         std::ranges::count(lines, fmt::format("finished as one of {}", ranks)) == ranks &&
         std::ranges::count_if(lines, [](const std::string& line) { return !line.starts_with("rank "); }) ==
             ranks;
}

}  // namespace weft::test
