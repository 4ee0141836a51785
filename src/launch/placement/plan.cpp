#include "launch/placement/plan.hpp"

#include <algorithm>
#include <span>

namespace weft::launch {
namespace {

/// What ranks are given whole: cores, or hardware threads.
using Seats = std::vector<Topology>;

Seats free_among(Seats seats, const Cpus& free) {
  const auto is_free = [&](const Processor& processor) {
    return std::ranges::binary_search(free, processor.cpu);
  };
  std::erase_if(seats, [&](const Topology& seat) { return !std::ranges::all_of(seat, is_free); });
  return seats;
}

/// All processors that share a part of this level with one of the seats.
Cpus widen(std::span<const Topology> seats, Level level, const Topology& topology) {
  Cpus cpus;
  for (const Processor& processor : topology) {
    const auto shares = [&](const Topology& seat) {
      return seat.front().part(level) == processor.part(level);
    };
    if (std::ranges::any_of(seats, shares)) cpus.push_back(processor.cpu);
  }
  std::ranges::sort(cpus);
  return cpus;
}

std::vector<Cpus> plan_automatically(const Topology& topology, const Cpus& free, const Demand& demand) {
  const Seats all = divide(topology, Level::core);
  const Seats cores = free_among(all, free);
  const std::size_t ranks = demand.ranks;
  const std::size_t width = demand.threads.value_or(1);
  // Ranks with an unknown number of threads share out the whole machine, or nothing.
  if (cores.size() < ranks * width || (!demand.threads && cores.size() < all.size())) return {};

  // Two ranks gain most from a common cache, and more ranks from all the memory channels.
  const std::size_t spread = demand.threads && ranks <= 2 ? ranks * width : cores.size();
  std::vector<Cpus> bindings;
  for (std::size_t rank = 0; rank < ranks; ++rank) {
    const std::size_t first = rank * spread / ranks;
    const std::size_t count = demand.threads ? width : ((rank + 1) * spread / ranks) - first;
    bindings.push_back(widen(std::span(cores).subspan(first, count), Level::core, topology));
  }
  return bindings;
}

/// Hands out seats, and none twice until all are gone.
class Usher {
 public:
  Usher(Seats seats, Level level) : seats_(std::move(seats)), taken_(seats_.size()) {
    for (std::size_t i = 0; i < seats_.size(); ++i) {
      if (i == 0 || seats_[i].front().part(level) != seats_[i - 1].front().part(level)) starts_.push_back(i);
    }
  }

  /// The first vacant seats in or after the part whose turn it is.
  Seats take(std::size_t turn, std::size_t count) {
    Seats given;
    for (std::size_t next = starts_[turn % starts_.size()]; given.size() < std::min(count, seats_.size());
         next = (next + 1) % seats_.size()) {
      if (taken_[next]) continue;
      taken_[next] = true;
      given.push_back(seats_[next]);
      if (++handed_out_ % seats_.size() == 0) taken_.assign(seats_.size(), false);
    }
    return given;
  }

 private:
  Seats seats_;
  std::vector<bool> taken_;
  std::vector<std::size_t> starts_;  // Of the parts.
  std::size_t handed_out_ = 0;
};

std::vector<Cpus> plan_as_told(const Topology& topology, const Cpus& free, const Policy& policy,
                               const Demand& demand) {
  const Level map_by = policy.map_by.value_or(policy.bind_to.value_or(Level::core));
  const bool splits_cores = policy.bind_to == Level::hwthread || map_by == Level::hwthread ||
                            (map_by == Level::core && policy.ranks_per_part > 1);
  const Level seat = splits_cores ? Level::hwthread : Level::core;
  const std::size_t width = policy.cores_per_rank.value_or(demand.threads.value_or(1));
  const Level bind_to =
      policy.bind_to.value_or(policy.cores_per_rank || map_by == Level::machine ? seat : map_by);

  Seats seats = free_among(divide(topology, seat), free);
  if (seats.size() < demand.ranks * width) {
    // Only an order to bind makes ranks share a core.
    if (!policy.bind_to && bind_to <= Level::core) return {};
    seats = divide(topology, seat);
  }
  Usher usher(std::move(seats), map_by);
  std::vector<Cpus> bindings;
  bindings.reserve(demand.ranks);
  for (int rank = 0; rank < demand.ranks; ++rank) {
    bindings.push_back(widen(usher.take(rank / policy.ranks_per_part, width), bind_to, topology));
  }
  return bindings;
}

}  // namespace

bool is_automatic(const Policy& policy) noexcept {
  return !policy.bind_to && !policy.cores_per_rank &&
         policy.map_by.value_or(Level::machine) == Level::machine;
}

std::vector<Cpus> plan_bindings(const Topology& topology, const Cpus& free, const Policy& policy,
                                const Demand& demand) {
  if (policy.bind_to == Level::machine) return {};
  return is_automatic(policy) ? plan_automatically(topology, free, demand)
                              : plan_as_told(topology, free, policy, demand);
}

}  // namespace weft::launch
