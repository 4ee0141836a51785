// Fails each allocation and each system call of real processes in turn. To save time, each side of a play
// meets one kind of failure on shm and the other on tcp. With FAMINE_EVERYWHERE set, it meets both on both.

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <atomic>
#include <climits>

#include <cstring>
#include <mutex>
#include <set>
#include <thread>

#include "api/user.hpp"
#include "scarcity/famine.hpp"
#include "support/command.hpp"

namespace weft::test {
namespace {

using namespace std::chrono_literals;

struct Play {
  std::string name;
  std::vector<std::string> words;
  std::string victim;
  std::string links;
};

void PrintTo(const Play& play, std::ostream* out) { *out << play.name; }

bool mentions(std::string_view text, std::initializer_list<std::string_view> phrases) {
  return std::ranges::any_of(phrases,
                             [&](auto phrase) { return text.find(phrase) != std::string_view::npos; });
}

/// Empty if the run has either succeeded or said why not.
std::string_view fault_in(const Outcome& outcome) {
  if (outcome.timed_out) return "a hang";
  if (outcome.status > 128 || mentions(outcome.err, {"terminate", "SIG"})) return "a crash";
  if (mentions(outcome.err, {"wrong data"})) return "wrong data";
  if (outcome.status == 0) return outcome.out == "done\ndone\n" ? "" : "an unfinished success";
  const bool names_cause = mentions(
      outcome.err, {"out of memory", "no memory", "lacks the memory", "not that much memory",
                    "Memory allocation failure", "Cannot allocate memory", "No buffer space", "No space left",
                    "Too many open files", "no descriptor", "Resource temporarily unavailable"});
  return names_cause ? "" : "an error without its cause";
}

std::string function_struck_in(const Outcome& outcome) {
  const std::size_t mark = outcome.err.find(famine_mark);
  return mark == std::string::npos ? "" : lines_of(outcome.err.substr(mark + famine_mark.size())).front();
}

// For removing them: each would cost the launcher allocations, and the sweep runs.
std::vector<std::string> names_of_variables() {
  std::vector<std::string> names;
  for (char** entry = environ; *entry != nullptr; ++entry)
    names.emplace_back(*entry, std::strcspn(*entry, "="));
  return names;
}

class Famine : public testing::TestWithParam<Play> {
 protected:
  enum class Length : std::uint8_t { one_failure, for_good };

  /// Starts the famine at each use from `first` on, until a run ends before that use. Returns what has
  /// failed.
  std::multiset<std::string> sweep(std::string_view resource, Length length, long first = 1) {
    std::atomic<long> next = first;
    std::atomic<bool> is_over = false;
    const auto work = [&] {
      while (!is_over) {
        const long use = next++;
        if (!strikes(fmt::format("{} {} {} {}", GetParam().victim, resource, use,
                                 length == Length::for_good ? LONG_MAX : use)))
          is_over = true;
      }
    };
    {
      // Some runs mostly wait for a time-out.
      std::vector<std::jthread> lanes(8);
      for (std::jthread& lane : lanes) lane = std::jthread(work);
    }
    fmt::print("{} {}: {} runs struck, {} of them ended in an error\n", resource,
               length == Length::for_good ? "for good" : "once", struck_.size(), std::exchange(errors_, 0));
    return std::exchange(struck_, {});
  }

 private:
  bool strikes(const std::string& plan) {
    std::vector<std::string> environment = names_of_variables();
    environment.insert(environment.end(),
                       {"HOME=" + user_.home, std::string("LD_PRELOAD=") + FAMINE_LIBRARY, "FAMINE=" + plan,
                        "WEFT_LINKS=" + GetParam().links, "WEFT_HOST_TIMEOUT=0.1"});
    const Outcome outcome = run({.words = GetParam().words, .environment = std::move(environment)});
    const std::string function = function_struck_in(outcome);
    const std::scoped_lock lock(mutex_);
    EXPECT_EQ(fault_in(outcome), "") << "FAMINE=" << plan << ": " << outcome;
    if (function.empty()) {
      EXPECT_EQ(outcome.status, 0) << "FAMINE=" << plan << ": " << outcome;
      return false;
    }
    struck_.insert(function);
    if (outcome.status != 0) ++errors_;
    return true;
  }

  User user_;
  std::mutex mutex_;
  std::multiset<std::string> struck_;
  int errors_ = 0;
};

class OfMemory : public Famine {};
class OfSystemCalls : public Famine {};

TEST_P(OfMemory, EndsInSuccessOrItsCause) {
  for (const Length length : {Length::one_failure, Length::for_good})
    EXPECT_GT(sweep("allocations", length).count("malloc"), 50);
}

TEST_P(OfSystemCalls, EndsInSuccessOrItsCause) {
  for (const Length length : {Length::one_failure, Length::for_good}) {
    EXPECT_THAT(sweep("calls", length),
                testing::IsSupersetOf({"epoll_create1", "epoll_ctl", "socket", "bind", "pthread_create"}));
  }
  // The launcher compares the real limit with its needs beforehand.
  if (GetParam().victim != "launcher") {
    EXPECT_GT(sweep("descriptors", Length::for_good, 4).size(), 4);
  }
}

// The side that dials is on `diallers_link`, and the side that answers is on the other.
std::vector<Play> plays(std::string_view diallers_link) {
  // To bind is to use hwloc, whose own allocations must not fail: see docs/faults.md.
  const auto job = [](std::vector<std::string> words) {
    words.insert(words.begin(), {staged("bin/weft"), "run", "-n", "2", "--bind-to", "none"});
    return words;
  };
  std::vector<Play> all{{"launcher", job({MPI_SCRIPT, "briefly"}), "launcher", "shm,tcp"}};
  for (const std::string link : {"shm", "tcp"}) {
    for (const bool dials : {true, false}) {
      if (dials != (link == diallers_link) && std::getenv("FAMINE_EVERYWHERE") == nullptr) continue;
      const std::string rank = dials ? "0" : "1";
      all.push_back({fmt::format("mpi_rank_{}_on_{}", rank, link), job({MPI_SCRIPT}), rank, link});
      all.push_back({fmt::format("api_rank_{}_on_{}", rank, link), job({NATIVE_SCRIPT, "api"}), rank, link});
      // A call is repeated until it works, so a side that has had to go without shm needs another way.
      const std::string side = dials ? "client" : "server";
      all.push_back({fmt::format("rpc_{}_on_{}", side, link),
                     {NATIVE_SCRIPT, "rpc"},
                     side,
                     link == "shm" ? "shm,tcp" : link});
    }
  }
  return all;
}

INSTANTIATE_TEST_SUITE_P(, OfMemory, testing::ValuesIn(plays("shm")), testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(, OfSystemCalls, testing::ValuesIn(plays("tcp")), testing::PrintToStringParamName());

}  // namespace
}  // namespace weft::test
