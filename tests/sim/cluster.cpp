#include "sim/cluster.hpp"

#include <numeric>
#include <stdexcept>

namespace weft::sim {

ClusterOptions random_options(int engines, std::uint64_t seed) {
  Dice dice(~seed);
  return {.engines = engines,
          .seed = seed,
          .can = {.max_frame = dice.one_of({link::smallest_max_frame, 1000U, 9000U, 9000U, 70'000U}),
                  .max_body = dice.one_of({0U, 5000U, 1'000'000U}),
                  .eager_limit = dice.one_of({0U, 100U, 3000U, 30'000U}),
                  .eager_credit = dice.one_of({0U, 500U, 10'000U, 1'000'000U}),
                  .direct_copy = dice.percent(50),
                  .shares_memory = dice.percent(50)},
          .weather = {.longest_delay = dice.one_of({0U, 3U, 20U}),
                      .room = dice.one_of({2U, 16U, 1000U}),
                      .refusal_percent = dice.one_of({0U, 0U, 20U}),
                      .readable_bytes = dice.one_of({SIZE_MAX, 0 * kib, 50 * kib}),
                      .writable_bytes = dice.one_of({SIZE_MAX, 0 * kib, 50 * kib})},
          .first_route =
              dice.one_of({fabric::Route::shared_copy, fabric::Route::own_copy, fabric::Route::frames})};
}

Cluster::Cluster(const ClusterOptions& options)
    : network_(options.seed, options.weather), stages_(options.engines, Stage::open) {
  const fabric::LinkMaker maker{
      "sim", [&](const link::Context& context) { return network_.make_link(context, options.can); }};
  for (int index = 0; index < options.engines; ++index) {
    engines_.push_back(
        fabric::Engine::create({.links = options.links_of ? options.links_of(index) : std::vector{maker},
                                .eager_budget = options.can.eager_credit,
                                .first_route = options.first_route,
                                .clock = &network_.clock,
                                .id = options.links_of ? make_random<EngineId>() : id(index)})
            .value());
  }
  for (const auto& engine : engines_) {
    for (const auto& other : engines_) engine->add_peer(other->address());
  }
}

Sent& Cluster::send(int from, int to, const SendOptions& options) {
  Sent& sent = sends_.emplace_back(sends_.size(), options.size, options.spread);
  sent.envelope = {options.context, options.tag, from};
  sent.peer = peer(to);
  sent.mode = options.mode;
  fabric::Engine& engine = (*this)[from];
  if (options.may_skip_queue && options.mode == fabric::SendMode::standard &&
      engine.try_send(sent.peer, sent.envelope, sent.data, link::Delivery::may_gather)) {
    sent.on_done(sent);
  } else {
    engine.post(sent);
  }
  return sent;
}

Received& Cluster::receive(int at, int source, const ReceiveOptions& options) {
  Received& received = receives_.emplace_back(options.size, options.spread);
  received.pattern = {options.context, options.tag, options.ignore, source};
  received.depends_on =
      options.depends_on.value_or(source == fabric::any_source ? fabric::no_peer : peer(source));
  if (options.claimed != nullptr) {
    (*this)[at].post_claimed(*options.claimed, received);
  } else {
    (*this)[at].post(received);
  }
  return received;
}

bool Cluster::turn_in_no_time(int index) {
  if (!is_alive(index)) return false;
  fabric::Engine& engine = (*this)[index];
  fabric::Entry entry = engine.enter();
  const bool active = engine.progress_fully(entry);
  if (stages_[index] != Stage::closing || !engine.try_close()) return active;
  stages_[index] = Stage::closed;
  return true;
}

bool Cluster::turn(int index) {
  network_.clock.advance(Network::tick);
  return turn_in_no_time(index);
}

void Cluster::step() { turn(static_cast<int>(network_.dice.below(engines_.size()))); }

void Cluster::settle() {
  constexpr int most_rounds = 1'000'000;
  constexpr Duration longer_than_any_timer = std::chrono::seconds(1);
  std::vector<int> order(engines_.size());
  std::iota(order.begin(), order.end(), 0);
  for (int round = 0, still_rounds = 0; still_rounds < 2; ++round) {
    if (round == most_rounds) throw std::runtime_error("the simulated cluster never comes to rest");
    network_.clock.advance(still_rounds == 0 ? Network::tick : longer_than_any_timer);
    network_.dice.shuffle(order);
    const std::uint64_t events = network_.events;
    bool active = false;
    for (const int index : order) active |= turn_in_no_time(index);
    still_rounds = active || network_.events != events ? 0 : still_rounds + 1;
  }
}

void Cluster::connect(int one, int other) {
  (*this)[one].wake(peer(other));
  settle();
}

void Cluster::close(int index) {
  if (stages_.at(index) == Stage::open) stages_[index] = Stage::closing;
}

}  // namespace weft::sim
