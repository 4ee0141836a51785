#include <fmt/core.h>

#include <algorithm>
#include <deque>

#include "cli/commands.hpp"
#include "joining/joining.hpp"

namespace weft::cli {
namespace {

using fabric::PeerId;

std::string describe_way(const fabric::Engine& engine, const fabric::Send& greeting) {
  if (greeting.outcome != Errc::ok) return "none: " + engine.failure_of(greeting.peer).message;
  const std::string link(engine.link_to(greeting.peer));
  const std::string reason = engine.why_link_to(greeting.peer);
  return reason.empty() ? link : fmt::format("{} ({})", link, reason);
}

/// Returns whether every other rank was reached.
bool greet_and_print(fabric::Engine& engine, fabric::Entry& entry, int ranks) {
  std::deque<fabric::Send> greetings(ranks - 1);
  for (int rank = 1; fabric::Send & greeting : greetings) {
    greeting.peer = PeerId(rank++);
    greeting.mode = fabric::SendMode::synchronous;
    engine.post(greeting);
  }
  std::vector<std::string> ways;
  for (const fabric::Send& greeting : greetings) {
    engine.wait(entry, greeting);
    ways.push_back(describe_way(engine, greeting));
  }

  fmt::print("Links from rank 0\n");
  for (std::size_t first = 0, end = 0; first < ways.size(); first = end) {
    while (end < ways.size() && ways[end] == ways[first]) ++end;
    const std::string whom =
        end == first + 1 ? fmt::format("rank {}", end) : fmt::format("ranks {}-{}", first + 1, end);
    fmt::print("  to {}: {}\n", whom, ways[first]);
  }
  return std::ranges::all_of(greetings, [](const auto& greeting) { return greeting.outcome == Errc::ok; });
}

Result<> take_part(bootstrap::Job& job, const Settings& settings) {
  const auto created = joining::make_engine(joining::options_for(job.place(), settings), settings);
  if (!created) return Failure(created.error());
  fabric::Engine& engine = **created;
  if (const auto met = joining::meet(job, engine, "weft info"); !met) return Failure(met.error());
  if (auto started = engine.start_helper(); !started) return started;

  fabric::Entry entry = engine.enter();
  if (job.place().rank != 0) {
    fabric::Receive greeting{};
    greeting.depends_on = PeerId(0);
    engine.post(greeting);
    engine.wait(entry, greeting);
  } else if (!greet_and_print(engine, entry, job.place().size)) {
    job.end_job({1, "cannot reach every other rank"});
  }
  engine.close(entry);
  return {};
}

}  // namespace

int show_peers() {
  const auto joined = bootstrap::join(environ);
  if (!joined) return report(joined.error());
  bootstrap::Job& job = **joined;
  if (job.place().size == 1) {
    job.leave();
    return report({Errc::invalid, "--peers needs a job, as in `weft run --hosts a,b weft info --peers`"});
  }
  const Result<> done =
      read_settings(environ).and_then([&](const Settings& settings) { return take_part(job, settings); });
  if (!done) job.end_job({1, "cannot try its links: " + done.error().message});
  job.leave();
  return 0;
}

}  // namespace weft::cli
