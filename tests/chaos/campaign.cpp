// chaos FIRST_SEED RUNS LANES: strikes each of many jobs with one seeded fault, and checks what comes of it.
// Each lane is a process with hosts of its own. The seed fixes the traffic, the fault and its delay; the
// machine's timing picks the instruction.

#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <filesystem>
#include <iostream>
#include <sstream>

#include "base/text.hpp"
#include "chaos/busy_job.hpp"
#include "sim/dice.hpp"

namespace weft::test {
namespace {

constexpr int host_count = 3;
constexpr int skipped = 77;

enum class Fault : std::uint8_t { kill, reset, cut, brief_cut };
constexpr std::array fault_names{"a rank killed", "connections reset", "a host cut off",
                                 "a host cut off briefly"};
constexpr std::array traffics{"two-sided", "collective", "one-sided"};

void require(bool holds, const std::string& otherwise) {
  if (!holds) throw std::runtime_error(otherwise);
}

class Run {
 public:
  Run(const Hosts& hosts, std::uint64_t seed) : hosts_(hosts), dice_(seed) {
    using enum Fault;
    fault = dice_.one_of({kill, kill, kill, kill, reset, reset, reset, cut, cut, brief_cut});
    traffic = dice_.below(traffics.size());
    plan_ = {host_count, dice_.one_of({1, 2, 2}), traffics[traffic], seed, dice_.percent(70)};
    // Once a host has answered a call, only the kernel's probes can find it silent, and those count in
    // seconds.
    if (fault == cut) plan_.environment = {"WEFT_HOST_TIMEOUT=3"};
    // An outage is sure to be waited out for only part of the time-out, and on a loaded machine just making
    // and mending a cut can take ten seconds.
    if (fault == brief_cut) plan_.environment = {"WEFT_HOST_TIMEOUT=60"};
    victim_ = static_cast<int>(dice_.below(ranks()));
  }

  [[nodiscard]] std::string describe() const {
    return fmt::format("{} in {} traffic of {} ranks, at rank {}{}", fault_names[static_cast<int>(fault)],
                       plan_.traffic, ranks(), victim_, plan_.survives ? ", with --survive" : "");
  }

  void play() {
    BusyJob job(hosts_, plan_);
    ::usleep(dice_.below(dice_.one_of({2'000, 30'000})));
    const int lost = strike(job);
    const Outcome outcome = job.finish();
    // A host that is cut off must empty itself before it hears from anybody again.
    bool is_empty = true;
    for (int host = 0; host < host_count; ++host) is_empty &= Hosts::empties(host);
    if (fault == Fault::cut) hosts_.mend(victims_host());
    const std::string shown = (std::ostringstream() << outcome).str();

    require(!outcome.timed_out, "it hangs\n" + shown);
    require(is_empty && std::filesystem::is_empty("/dev/shm"), "something is left behind\n" + shown);
    require(outcome.out.find("WRONG") == std::string::npos, "a rank has found something wrong\n" + shown);
    const std::string culprit =
        fault == Fault::cut ? Hosts::name(victims_host()) : fmt::format("rank {}", victim_);
    require(lost == 0 ? outcome.err.empty() : outcome.err.find(culprit) != std::string::npos,
            "the report is wrong\n" + shown);
    if (lost == 0 || plan_.survives) {
      require(has_finished(outcome, ranks() - lost), "not just the survivors have finished\n" + shown);
    } else {
      require(
          fault == Fault::kill ? outcome.status == 128 + SIGKILL : outcome.status > 0 && outcome.status < 128,
          "the status is wrong\n" + shown);
    }
  }

  Fault fault{};
  std::size_t traffic = 0;

 private:
  [[nodiscard]] int ranks() const { return host_count * plan_.ranks_each; }
  [[nodiscard]] int victims_host() const { return victim_ / plan_.ranks_each; }

  // Returns how many ranks that costs.
  int strike(const BusyJob& job) {
    if (fault == Fault::kill) {
      require(::kill(job.process_of(victim_), SIGKILL) == 0, "the rank was gone already");
      return 1;
    }
    if (fault == Fault::reset) {
      reset_data_connections(1 + static_cast<int>(dice_.below(3)));
      return 0;
    }
    const std::uint64_t before = retransmissions();
    hosts_.cut(victims_host());
    if (fault == Fault::cut) return plan_.ranks_each;
    for (int looks = 0; retransmissions() == before; ++looks, ::usleep(50'000))
      require(looks < 100, "the cut has cost no packet");
    hosts_.mend(victims_host());
    return 0;
  }

  // One of a host's connections is its launcher's.
  void reset_data_connections(int times) const {
    for (int tries = 0; times > 0; ++tries) {
      require(tries < 200, "there is no connection to reset");
      if (hosts_.reset_connections(victims_host()) > 1) --times;
    }
  }

  // By all hosts, since the one that is cut off may have had nothing to send.
  static std::uint64_t retransmissions() {
    std::uint64_t sum = 0;
    for (int host = 0; host < host_count; ++host) {
      const Outcome counters =
          run(Hosts::on(host, {.words = {"awk", "/^Tcp: [0-9]/ { print $13 }", "/proc/net/snmp"}}));
      sum += std::stoull(counters.out);
    }
    return sum;
  }

  const Hosts& hosts_;
  sim::Dice dice_;
  BusyJob::Plan plan_;
  int victim_ = 0;
};

/// In memory that the lanes share.
struct Tally {
  std::atomic<int> started;
  std::array<std::array<std::atomic<int>, traffics.size()>, fault_names.size()> passed;
};

// A lane stops at its first failure, since that may have left its hosts in any state.
int run_lane(Tally& tally, int first_seed, int runs) {
  const Hosts hosts(host_count);
  require(::mount("chaos", "/dev/shm", "tmpfs", 0, nullptr) == 0, "cannot mount a /dev/shm of its own");
  for (int index = 0; (index = tally.started++) < runs;) {
    Run run(hosts, first_seed + index);
    try {
      run.play();
    } catch (const std::exception& failure) {
      std::cout << fmt::format("Seed {}, {}: {}\n", first_seed + index, run.describe(), failure.what())
                << std::flush;
      return 1;
    }
    ++tally.passed[static_cast<int>(run.fault)][run.traffic];
  }
  return 0;
}

int report(const Tally& tally, int runs) {
  int total = 0;
  fmt::print("{:24}{:>12}{:>12}{:>12}\n", "", traffics[0], traffics[1], traffics[2]);
  for (std::size_t fault = 0; fault < fault_names.size(); ++fault) {
    fmt::print("{:24}", fault_names[fault]);
    for (const std::atomic<int>& count : tally.passed[fault]) {
      fmt::print("{:12}", count.load());
      total += count;
    }
    fmt::print("\n");
  }
  fmt::print("{} of {} runs passed.\n", total, runs);
  return total == runs ? 0 : 1;
}

}  // namespace
}  // namespace weft::test

int main(int argc, char** argv) try {
  using namespace weft::test;
  std::array<int, 3> numbers{};
  for (int i = 0; i < 3 && argc == 4; ++i) numbers[i] = weft::to_number(argv[i + 1]).value_or(0);
  const auto [first_seed, runs, lanes] = numbers;
  require(first_seed > 0 && runs > 0 && lanes > 0, "usage: chaos FIRST_SEED RUNS LANES");
  if (const std::string obstacle = Hosts::obstacle(); !obstacle.empty()) {
    std::cout << "The campaign " << obstacle << '\n';
    return skipped;
  }
  void* shared = ::mmap(nullptr, sizeof(Tally), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  require(shared != MAP_FAILED, "there is no memory");
  Tally& tally = *new (shared) Tally{};
  for (int lane = 0; lane < lanes; ++lane) {
    if (::fork() == 0) return run_lane(tally, first_seed, runs);
  }
  while (::wait(nullptr) > 0) {
  }
  return report(tally, runs);
} catch (const std::exception& failure) {
  std::cerr << failure.what() << '\n';
  return 2;
}
