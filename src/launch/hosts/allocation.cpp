#include "launch/hosts/allocation.hpp"

#include <fmt/core.h>

#include "base/text.hpp"

namespace weft::launch {
namespace {

constexpr std::size_t most_hosts = 1'000'000;

using Names = std::vector<std::string>;

Failure malformed() { return fail(Errc::invalid, "is not a list of hosts"); }
Failure too_many() { return fail(Errc::invalid, fmt::format("names more than {} hosts", most_hosts)); }

/// Each of the stems with each number of a list such as "08-10,12". The first of a range gives the width.
Result<Names> numbered(const Names& stems, std::string_view ranges) {
  Names names;
  for (const std::string& stem : stems) {
    for (const std::string_view range : split(ranges, ',')) {
      const auto ends = split(range, '-');
      const auto first = to_number<std::uint32_t>(ends.front());
      const auto last = to_number<std::uint32_t>(ends.back());
      if (ends.size() > 2 || !first || !last || *last < *first) return malformed();
      if (names.size() + (*last - *first) >= most_hosts) return too_many();
      for (std::uint64_t number = *first; number <= *last; ++number)
        names.push_back(fmt::format("{}{:0{}}", stem, number, ends.front().size()));
    }
  }
  return names;
}

/// Such as "login,rack[1-2]n[08-10,12]".
Result<Names> expand_names(std::string_view list) {
  Names all;
  Names stems{""};
  for (std::size_t at = 0; at <= list.size(); ++at) {
    if (at == list.size() || list[at] == ',') {
      if (stems.front().empty()) return malformed();
      if (all.size() + stems.size() > most_hosts) return too_many();
      all.insert(all.end(), stems.begin(), stems.end());
      stems = {""};
    } else if (list[at] == '[') {
      const std::size_t end = list.find(']', at);
      if (end == std::string_view::npos) return malformed();
      Result<Names> longer = numbered(stems, list.substr(at + 1, end - at - 1));
      if (!longer) return longer;
      stems = std::move(*longer);
      at = end;
    } else {
      for (std::string& stem : stems) stem += list[at];
    }
  }
  return all;
}

/// Such as "4(x3),2". Empty if it is not.
std::vector<int> expand_counts(std::string_view list) {
  std::vector<int> counts;
  for (const std::string_view item : split(list, ',')) {
    const std::size_t bracket = item.ends_with(')') ? item.find("(x") : std::string_view::npos;
    const int count = to_number(item.substr(0, bracket)).value_or(0);
    const std::size_t times =
        bracket == std::string_view::npos
            ? 1
            : to_number<std::size_t>(item.substr(bracket + 2, item.size() - bracket - 3)).value_or(0);
    if (count < 1 || times < 1 || times > most_hosts - counts.size()) return {};
    counts.insert(counts.end(), times, count);
  }
  return counts;
}

}  // namespace

bool is_in_allocation(const Environment& environment) {
  return !environment.get("SLURM_JOB_ID").value_or("").empty() &&
         !environment.get("SLURM_JOB_NODELIST").value_or("").empty();
}

Result<HostList> allocated_hosts(const Environment& environment) {
  const bool is_in_a_rank = environment.get("WEFT_JOB") || environment.get("PMI_RANK") ||
                            environment.get("PMIX_RANK") || environment.get("WEFT_PARENT");
  if (!is_in_allocation(environment) || is_in_a_rank) return HostList();

  const std::string_view list = environment.get("SLURM_JOB_NODELIST").value_or("");
  const Result<Names> names = expand_names(list);
  if (!names)
    return fail(Errc::invalid, fmt::format("SLURM_JOB_NODELIST={} {}", list, names.error().message));
  // Inside a step, such as an interactive shell's, the first counts only that step's tasks.
  for (const std::string_view variable : {"SLURM_TASKS_PER_NODE", "SLURM_JOB_CPUS_PER_NODE"}) {
    const std::vector<int> counts = expand_counts(environment.get(variable).value_or(""));
    if (counts.size() != names->size()) continue;
    HostList hosts;
    for (std::size_t i = 0; i < counts.size(); ++i) hosts.push_back({(*names)[i], counts[i]});
    return hosts;
  }
  HostList hosts;
  for (const std::string& name : *names) hosts.push_back({name});
  return hosts;
}

}  // namespace weft::launch
