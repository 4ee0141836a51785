#include "launch/placement/cpus.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>

#include "base/text.hpp"
#include "launch/io.hpp"

namespace weft::launch {
namespace {

constexpr int most_cpus = 64 * CPU_SETSIZE;

std::size_t size_in_bytes(const std::vector<cpu_set_t>& sets) noexcept {
  return sets.size() * sizeof(cpu_set_t);
}

std::string first_line_of(const std::string& path) {
  return std::string(split(read_file(path), '\n').front());
}

/// No limit reads "max" in version 2 of control groups, and -1 in version 1.
std::optional<double> quota_in(const std::string& group, bool version_2) {
  const std::string text = version_2 ? first_line_of(group + "/cpu.max")
                                     : first_line_of(group + "/cpu.cfs_quota_us") + " " +
                                           first_line_of(group + "/cpu.cfs_period_us");
  const auto fields = split(text, ' ');
  const long time = to_number<long>(fields.front()).value_or(0);
  const long period = to_number<long>(fields.back()).value_or(0);
  if (time <= 0 || period <= 0) return std::nullopt;
  return static_cast<double>(time) / static_cast<double>(period);
}

}  // namespace

CpuMask::CpuMask(const Cpus& cpus) : sets_(cpus.empty() ? 0 : (cpus.back() / CPU_SETSIZE) + 1) {
  for (const int cpu : cpus) CPU_SET_S(cpu, size_in_bytes(sets_), sets_.data());
}

bool CpuMask::apply() const noexcept {
  return ::sched_setaffinity(0, size_in_bytes(sets_), sets_.data()) == 0;
}

Cpus allowed_cpus() {
  std::vector<cpu_set_t> sets(1);
  while (::sched_getaffinity(0, size_in_bytes(sets), sets.data()) != 0 && errno == EINVAL &&
         sets.size() * CPU_SETSIZE < most_cpus) {
    sets.resize(sets.size() * 2);
  }
  Cpus cpus;
  for (std::size_t cpu = 0; cpu < sets.size() * CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET_S(cpu, size_in_bytes(sets), sets.data())) cpus.push_back(static_cast<int>(cpu));
  }
  return cpus;
}

std::optional<double> cpu_quota(const std::string& root) {
  std::optional<double> tightest;
  const std::string memberships = read_file(root + "/proc/self/cgroup");
  for (const std::string_view line : split(memberships, '\n')) {
    const auto fields = split(line, ':');  // Number, controllers, path.
    if (fields.size() < 3) continue;
    const bool version_2 = fields[1].empty();
    if (!version_2 && std::ranges::count(split(fields[1], ','), "cpu") == 0) continue;

    // A container may see its own group at the top, so a missing level is no reason to stop.
    const std::string top = root + (version_2 ? "/sys/fs/cgroup" : "/sys/fs/cgroup/cpu");
    std::string_view path = line.substr(fields[0].size() + fields[1].size() + 2);
    if (path == "/") path = "";
    for (;; path = path.substr(0, path.rfind('/'))) {
      const auto quota = quota_in(top + std::string(path), version_2);
      if (quota && (!tightest || *quota < *tightest)) tightest = quota;
      if (!path.starts_with('/')) break;
    }
  }
  return tightest;
}

std::string format_list(const std::vector<int>& ascending) {
  std::string list;
  for (std::size_t first = 0, last = 0; first < ascending.size(); first = ++last) {
    while (last + 1 < ascending.size() && ascending[last + 1] == ascending[last] + 1) ++last;
    list += fmt::format("{}{}", list.empty() ? "" : ",", ascending[first]);
    if (last > first) list += fmt::format("-{}", ascending[last]);
  }
  return list;
}

Result<Cpus> parse_cpus(std::string_view list) {
  Cpus cpus;
  for (const std::string_view range : split(list, ',')) {
    const auto ends = split(range, '-');
    const auto first = to_number(ends.front());
    const auto last = to_number(ends.back());
    if (ends.size() > 2 || !first || !last || *first > *last || *last >= most_cpus) {
      return fail(Errc::invalid, "expected a list of processors, such as 0-3,8");
    }
    for (int cpu = *first; cpu <= *last; ++cpu) cpus.push_back(cpu);
  }
  std::ranges::sort(cpus);
  cpus.erase(std::ranges::unique(cpus).begin(), cpus.end());
  return cpus;
}

}  // namespace weft::launch
