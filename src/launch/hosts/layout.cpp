#include "launch/hosts/layout.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <map>

#include "base/process.hpp"
#include "base/text.hpp"
#include "bootstrap/inspection/ranks.hpp"
#include "launch/placement/cpus.hpp"

namespace weft::launch {
namespace {

/// No name server is asked. A host that we fail to know as ours is merely reached by the remote shell.
bool is_own(const std::string& folded_name) {
  const std::string ours = folded(own_host_name());
  return folded_name == "localhost" || folded_name == "127.0.0.1" || folded_name == "::1" ||
         folded_name == ours || folded_name == split(ours, '.').front() ||
         folded_name == folded(look_up(environ, "SLURMD_NODENAME"));
}

/// For each of so many ranks, its host's place in the list.
std::vector<std::size_t> deal(int ranks, const HostList& hosts, const Request& request) {
  const int count = static_cast<int>(hosts.size());
  const bool is_counted = std::ranges::any_of(hosts, [](const Host& host) { return host.slots.has_value(); });
  std::vector<int> slots;
  for (int i = 0; i < count; ++i) {
    const int equal_share = (ranks / count) + (i < ranks % count ? 1 : 0);
    slots.push_back(request.ranks_per_host.value_or(is_counted ? hosts[i].slots.value_or(1) : equal_share));
  }

  std::vector<std::size_t> places;
  for (std::vector<int> vacant; std::ssize(places) < ranks;) {
    if (std::ranges::count(vacant, 0) == std::ssize(vacant)) vacant = slots;
    for (std::size_t i = 0; i < vacant.size(); ++i) {
      const int taken = request.deals_to_hosts ? std::min(vacant[i], 1) : vacant[i];
      places.insert(places.end(), std::min<std::size_t>(taken, ranks - places.size()), i);
      vacant[i] -= taken;
    }
  }
  return places;
}

class LayoutMaker {
 public:
  void add_rank(const std::string& host) {
    auto known = numbers_.find(folded(host));
    if (known == numbers_.end()) known = numbers_.emplace(folded(host), add_host(host)).first;
    layout.shares[known->second].ranks.push_back(layout.size());
    layout.host_of.push_back(known->second);
  }

  Layout layout;

 private:
  int add_host(const std::string& name) {
    const bool is_ours = is_own(folded(name));
    if (is_ours && layout.own_host) return *layout.own_host;
    const int number = static_cast<int>(layout.shares.size());
    if (is_ours) layout.own_host = number;
    layout.shares.push_back({name, {}});
    return number;
  }

  std::map<std::string, int> numbers_;
};

}  // namespace

Layout lay_out(const Request& request) {
  const HostList common = request.hosts.empty() ? HostList{{"localhost"}} : request.hosts;
  int common_ranks = 0;
  for (const Program& program : request.programs) common_ranks += program.hosts.empty() ? program.ranks : 0;
  const std::vector<std::size_t> common_places = deal(common_ranks, common, request);

  LayoutMaker maker;
  auto next = common_places.begin();
  for (const Program& program : request.programs) {
    if (program.hosts.empty()) {
      for (int i = 0; i < program.ranks; ++i) maker.add_rank(common[*next++].name);
    } else {
      for (const std::size_t place : deal(program.ranks, program.hosts, request))
        maker.add_rank(program.hosts[place].name);
    }
  }
  return std::move(maker.layout);
}

std::string describe_ranks(const std::vector<int>& ascending) { return bootstrap::Ranks(ascending).text(); }

}  // namespace weft::launch
