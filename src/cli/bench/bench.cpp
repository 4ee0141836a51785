#include "cli/bench/bench.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "bootstrap/job.hpp"
#include "cli/bench/results.hpp"
#include "cli/bench/traffic.hpp"
#include "launch/launch.hpp"

namespace weft::cli {
namespace {

/// The seconds that a round takes: the median of some batches that together last about `budget`.
Result<double> time_round(Traffic& traffic, Drill::Kind kind, std::size_t size, Duration budget) {
  constexpr std::size_t batches = 5;
  // The untimed rounds also warm the path up.
  if (auto checked = traffic.lead({size, 2, kind, Coverage::every_byte}); !checked)
    return Failure(checked.error());

  std::vector<double> times;
  for (std::uint64_t rounds = 1; times.size() < batches;) {
    const auto took = traffic.lead({size, rounds, kind, Coverage::ends});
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

Result<> lead(Traffic& traffic, const BenchOptions& options, BenchResults& results) {
  const Duration budget = std::chrono::milliseconds(options.milliseconds);
  for (const std::size_t size : options.sizes) {
    const auto there_and_back = time_round(traffic, Drill::Kind::ping_pong, size, budget);
    if (!there_and_back) return Failure(there_and_back.error());
    const auto burst = time_round(traffic, Drill::Kind::stream, size, budget);
    if (!burst) return Failure(burst.error());
    const std::size_t window = Drill{.size = size, .kind = Drill::Kind::stream}.window();
    results.rows.push_back({size, *there_and_back / 2, static_cast<double>(window) / *burst});
  }
  return traffic.lead({.kind = Drill::Kind::stop}).map([](Duration /*took*/) {});
}

Result<fabric::PeerId> meet(bootstrap::Job& job, fabric::Engine& engine) {
  return job.exchange(engine.address().bytes())
      .and_then([&](const std::vector<Blob>& addresses) {
        return fabric::Address::parse(addresses[1 - job.place().rank]);
      })
      .map([&](const fabric::Address& address) { return engine.add_peer(address); });
}

Result<> measure(bootstrap::Job& job, const Settings& settings, const BenchOptions& options) {
  const bootstrap::Place& place = job.place();
  const auto created = fabric::Engine::create({.key = place.key,
                                               .links = fabric::allowed_links(settings),
                                               .eager_budget = settings.eager_budget,
                                               .crowded = place.crowded,
                                               .log = {settings.log, place.rank}});
  if (!created) return Failure(created.error());
  fabric::Engine& engine = **created;
  const auto peer = meet(job, engine);
  if (!peer) return Failure(peer.error());
  if (auto started = engine.start_helper(); !started) return started;

  fabric::Entry entry = engine.enter();
  Traffic traffic(engine, entry, *peer);
  BenchResults results;
  if (auto done = place.rank == 0 ? lead(traffic, options, results) : traffic.follow(); !done) {
    // Ending now, with the connection still up, keeps the other rank from blaming us first.
    const int culprit = done.error().code == Errc::peer_failed ? 1 - place.rank : -1;
    job.end_job({1, "stopped the benchmark: " + done.error().message, culprit});
  }
  results.link = engine.link_to(*peer);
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
  const Result<> done = read_settings(launch::pointers_to(environment.entries()).data())
                            .and_then([&](const Settings& settings) {
                              for (const std::string& warning : settings.warnings)
                                Log{settings.log}.warning(warning);
                              return measure(job, settings, options);
                            });
  if (!done) job.end_job({1, "cannot run the benchmark: " + done.error().message});
  job.leave();
  return 0;
}

}  // namespace weft::cli
