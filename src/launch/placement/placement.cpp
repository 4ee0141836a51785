#include "launch/placement/placement.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/unix_socket.hpp"
#include "launch/placement/cpus.hpp"

namespace weft::launch {
namespace {

Result<Cpus> usable_cpus(const Policy& policy) {
  Cpus allowed = allowed_cpus();
  if (policy.only.empty()) return allowed;
  if (std::ranges::includes(allowed, policy.only)) return policy.only;
  return fail(Errc::invalid, fmt::format("--cpu-set {}: only the processors {} may be used here",
                                         format_list(policy.only), format_list(allowed)));
}

/// The reason not to bind, if one is plain without looking at the topology.
std::string reason_not_to_bind(const Policy& policy, const Demand& demand, long cpus, double quota) {
  if (policy.bind_to == Level::machine) return "as asked";
  if (!is_automatic(policy)) return {};
  if (demand.ranks == 1) return "a single rank needs no binding";
  if (static_cast<long>(demand.ranks) * demand.threads.value_or(1) > cpus)
    return "the job has more threads than cores";
  // Containers with a quota share the host's cores, but cannot see one another's claims.
  if (quota < static_cast<double>(cpus)) return "the cores are shared under a CPU quota";
  return {};
}

}  // namespace

Result<Placement> Placement::choose(const Policy& policy, const Demand& demand) {
  auto usable = usable_cpus(policy);
  if (!usable) return Failure(usable.error());
  const long cpus = std::ssize(*usable);
  const double quota = std::min(cpu_quota().value_or(cpus), static_cast<double>(cpus));

  Placement placement;
  placement.usable_ = std::move(*usable);
  placement.only_ = policy.only;
  placement.crowded_ = demand.ranks > std::max(quota, 1.0);
  placement.why_unbound_ = reason_not_to_bind(policy, demand, cpus, quota);
  if (!placement.why_unbound_.empty()) return placement;

  if (const auto topology = discover_topology(placement.usable_)) {
    placement.bind(*topology, policy, demand);
  } else if (is_automatic(policy)) {
    placement.why_unbound_ = topology.error().message;
  } else {
    return fail(Errc::system, "cannot place the ranks as asked: " + topology.error().message);
  }
  return placement;
}

void Placement::bind(const Topology& topology, const Policy& policy, const Demand& demand) {
  // A claim is a socket's name: only one process can hold it, and it goes when that process does.
  Cpus free;
  for (const int cpu : usable_) {
    if (auto claim = listen_unix(fmt::format("weft-cpu-{}", cpu))) {
      claims_.emplace(cpu, std::move(*claim));
      free.push_back(cpu);
    }
  }
  bindings_ = plan_bindings(topology, free, policy, demand);

  std::set<int> bound;
  for (const Cpus& cpus : bindings_) bound.insert(cpus.begin(), cpus.end());
  std::erase_if(claims_, [&](const auto& claim) { return !bound.contains(claim.first); });
  if (bindings_.empty()) {
    why_unbound_ =
        free == usable_ ? "the job has more threads than cores" : "another job is bound to these cores";
  } else if (demand.ranks > std::ssize(bound)) {
    crowded_ = true;
  }
}

std::string Placement::describe(int rank) const {
  if (!bindings_.empty()) return fmt::format("is bound to CPUs {}", format_list(bindings_[rank]));
  return fmt::format("may use CPUs {} (not bound: {})", format_list(usable_), why_unbound_);
}

Result<int> ranks_that_fit(const Policy& policy) {
  return usable_cpus(policy).and_then(discover_topology).map([&](const Topology& topology) {
    return policy.ranks_per_part *
           static_cast<int>(divide(topology, policy.map_by.value_or(Level::machine)).size());
  });
}

}  // namespace weft::launch
