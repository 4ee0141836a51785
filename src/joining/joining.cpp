#include "joining/joining.hpp"

#include <fmt/core.h>

namespace weft::joining {

fabric::EngineOptions options_for(const bootstrap::Place& place, const Settings& settings) {
  return {.key = place.key,
          .links = fabric::allowed_links(settings),
          .expected_peers = static_cast<std::size_t>(place.size),
          .eager_budget = settings.eager_budget,
          .crowded = place.crowded,
          .home = place.crowded ? HomeCpu(place.local_rank, place.local_size) : HomeCpu(),
          .longest_shortage = settings.host_timeout,
          .log = {settings.log, place.rank}};
}

Result<std::unique_ptr<fabric::Engine>> make_engine(const fabric::EngineOptions& options,
                                                    const Settings& settings) {
  for (const std::string& warning : settings.warnings) options.log.warning(warning);
  auto engine = fabric::Engine::create(options);
  if (!engine) return engine;
  for (const Error& missing : (*engine)->missing_links()) {
    if (missing.code != Errc::unreachable) options.log.warning("going without " + missing.message);
  }
  return engine;
}

Result<std::vector<Blob>> meet(bootstrap::Job& job, fabric::Engine& engine, std::string_view face,
                               Bytes greeting, const Vocabulary& vocabulary) {
  auto cards = job.exchange(
      WireWriter().put_text(face).put_sized(engine.address().bytes()).put_sized(greeting).bytes());
  if (!cards) return cards;
  for (std::size_t rank = 0; rank < cards->size(); ++rank) {
    WireReader reader((*cards)[rank]);
    const std::string their_face = reader.get_text();
    const auto address = fabric::Address::parse(reader.get_sized());
    (*cards)[rank] = reader.get_blob();
    if (!reader.ok())
      return fail(Errc::bad_frame, fmt::format("the card that rank {} has joined with is cut short", rank));
    if (their_face != face) {
      return fail(
          Errc::invalid,
          fmt::format("another rank has joined this job through {}, so this one must too", their_face));
    }
    if (!address) return Failure(address.error());
    if (const auto peer = static_cast<std::size_t>(engine.add_peer(*address)); peer != rank)
      return fail(Errc::bad_frame,
                  fmt::format("ranks {} and {} have joined with the same engine", peer, rank));
  }
  if (vocabulary.current_call != nullptr) engine.label_waits_with(*vocabulary.current_call);
  job.answer_with([&engine, &place = job.place(), vocabulary](bootstrap::Depth depth) {
    return portray(engine, place.rank, place.size, vocabulary, depth);
  });
  const auto on_death = [&engine](int rank) {
    engine.declare_dead(fabric::PeerId(rank), "its process has ended");
  };
  return job.watch_deaths(engine.poller(), on_death).map([&] { return std::move(*cards); });
}

}  // namespace weft::joining
