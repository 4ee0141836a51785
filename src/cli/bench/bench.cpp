#include "cli/bench/bench.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "base/exec_array.hpp"
#include "bootstrap/job.hpp"
#include "cli/bench/reach.hpp"
#include "cli/bench/results.hpp"
#include "cli/bench/traffic.hpp"
#include "joining/joining.hpp"
#include "launch/launch.hpp"

namespace weft::cli {
namespace {

/// Does so many rounds, and returns how long they took.
using Rounds = FunctionRef<Result<Duration>(std::uint64_t, Coverage)>;

/// The seconds that a round takes: the median of some batches that together last about `budget`.
Result<double> time_round(Rounds run, Duration budget) {
  constexpr std::size_t batches = 5;
  // The untimed rounds also warm the path up.
  if (auto checked = run(2, Coverage::every_byte); !checked) return Failure(checked.error());

  std::vector<double> times;
  for (std::uint64_t rounds = 1; times.size() < batches;) {
    const auto took = run(rounds, Coverage::ends);
    if (!took) return Failure(took.error());
    if (*took < budget / (2 * batches)) {
      times.clear();
      rounds *= 2;
    } else {
      times.push_back(std::chrono::duration<double>(*took).count() / static_cast<double>(rounds));
    }
  }
  std::ranges::sort(times);
  return times[batches / 2];
}

Result<> lead(Traffic& traffic, Reach& reach, const BenchOptions& options, BenchResults& results) {
  Result<> state;
  const auto time = [&](Rounds rounds) {
    const auto seconds =
        state.and_then([&] { return time_round(rounds, std::chrono::milliseconds(options.milliseconds)); });
    if (!seconds) state = Failure(seconds.error());
    return seconds.value_or(0);
  };
  const auto messages = [&](Drill::Kind kind, std::size_t size) {
    return time([&](std::uint64_t rounds, Coverage coverage) {
      return traffic.lead({size, rounds, kind, coverage});
    });
  };
  const auto accesses = [&](Reach::Kind kind, std::size_t size) {
    return time(
        [&](std::uint64_t rounds, Coverage coverage) { return reach.time(kind, size, rounds, coverage); });
  };

  for (const std::size_t size : options.sizes) {
    const std::size_t window = Drill{.size = size, .kind = Drill::Kind::stream}.window();
    results.rows.push_back({.size = size,
                            .latency = messages(Drill::Kind::ping_pong, size) / 2,
                            .rate = static_cast<double>(window) / messages(Drill::Kind::stream, size),
                            .put = accesses(Reach::Kind::put, size),
                            .get = accesses(Reach::Kind::get, size)});
  }
  results.fetch_add = accesses(Reach::Kind::fetch_add, 0);
  results.compare_swap = accesses(Reach::Kind::compare_swap, 0);
  return state.and_then([&] { return traffic.lead({.kind = Drill::Kind::stop}); }).map([](Duration /*took*/) {
  });
}

struct Partner {
  fabric::PeerId peer;
  fabric::RemoteRegion region;
};

Result<Partner> meet(bootstrap::Job& job, fabric::Engine& engine, MutableBytes memory) {
  const int other = 1 - job.place().rank;
  return engine.expose(memory)
      .and_then([&](const fabric::RemoteRegion& ours) {
        return joining::meet(job, engine, "weft bench", bytes_of(ours));
      })
      .map([&](const std::vector<Blob>& regions) {
        return Partner{fabric::PeerId(other), WireReader(regions[other]).get<fabric::RemoteRegion>()};
      });
}

Result<> measure(bootstrap::Job& job, const Settings& settings, const BenchOptions& options) {
  const bootstrap::Place& place = job.place();
  Blob memory(place.rank == 0 ? 0 : Reach::data_offset + std::ranges::max(options.sizes));
  fabric::EngineOptions engine_options = joining::options_for(place, settings);
  engine_options.expected_peers = 1;
  const auto created = joining::make_engine(engine_options, settings);
  if (!created) return Failure(created.error());
  fabric::Engine& engine = **created;
  const auto partner = meet(job, engine, memory);
  if (!partner) return Failure(partner.error());
  if (auto started = engine.start_helper(); !started) return started;

  fabric::Entry entry = engine.enter();
  Traffic traffic(engine, entry, partner->peer);
  Reach reach(engine, entry, partner->peer, partner->region);
  BenchResults results;
  if (auto done = place.rank == 0 ? lead(traffic, reach, options, results) : traffic.follow(); !done) {
    // Ending now, with the connection still up, keeps the other rank from blaming us first.
    const int culprit = done.error().code == Errc::peer_failed ? 1 - place.rank : -1;
    job.end_job({1, "stopped the benchmark: " + done.error().message, culprit});
  }
  results.link = engine.link_to(partner->peer);
  engine.close(entry);
  if (place.rank == 0) fmt::print("{}", options.as_json ? results.as_json() : results.as_text());
  return {};
}

int start_own_job(Arguments arguments, launch::Environment environment) {
  launch::Program program{.command = {own_path()}, .ranks = 2, .environment = std::move(environment)};
  program.command.insert(program.command.end(), arguments.begin(), arguments.end());
  return launch::run_job({.programs = {program}, .input_rank = launch::no_rank}, install_prefix());
}

}  // namespace

int bench(const BenchOptions& options, Arguments arguments) {
  launch::Environment environment(environ);
  if (!options.links.empty()) environment.set("WEFT_LINKS", options.links);
  const auto joined = bootstrap::join(environ);
  if (!joined) return report(joined.error());
  if (environment.get("WEFT_JOB").value_or("").empty())
    return start_own_job(arguments, std::move(environment));

  bootstrap::Job& job = **joined;
  if (job.place().size != 2) {
    job.end_job({launch::usage_status,
                 fmt::format("cannot run the benchmark: it takes 2 ranks, not {}", job.place().size)});
  }
  const Result<> done =
      read_settings(pointers_to(environment.entries()).data()).and_then([&](const Settings& settings) {
        return measure(job, settings, options);
      });
  if (!done) job.end_job({1, "cannot run the benchmark: " + done.error().message});
  job.leave();
  return 0;
}

}  // namespace weft::cli
