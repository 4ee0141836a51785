#include "mpi/communicator/hardware.hpp"

#include <fmt/core.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "base/text.hpp"
#include "mpi/common/constants.hpp"
#include "mpi/info/info.hpp"

namespace weft::mpi {
namespace {

// Empty if there is no such file.
std::string first_line_of(std::string_view system_file) {
  std::string line;
  std::getline(std::ifstream(fmt::format("/sys/devices/system/{}", system_file)), line);
  return line;
}

// A list such as "0-3,8".
Cpus numbers_in(std::string_view system_file) {
  const std::string list = first_line_of(system_file);
  Cpus numbers;
  for (const std::string_view range : weft::split(list, ',')) {
    const std::vector<std::string_view> ends = weft::split(range, '-');
    const int last = to_number(ends.back()).value_or(-1);
    for (int number = to_number(ends.front()).value_or(0); number <= last; ++number)
      numbers.push_back(number);
  }
  return numbers;
}

Cpus cache_around(int cpu, int wanted_level) {
  for (int index = 0;; ++index) {
    const std::string cache = fmt::format("cpu/cpu{}/cache/index{}/", cpu, index);
    const std::optional<int> level = to_number(first_line_of(cache + "level"));
    if (!level) return {};
    if (level == wanted_level) return numbers_in(cache + "shared_cpu_list");
  }
}

Cpus numa_node_around(int cpu) {
  const std::vector<int> nodes = numbers_in("node/online");
  for (const int node : nodes) {
    Cpus cpus = numbers_in(fmt::format("node/node{}/cpulist", node));
    if (std::ranges::binary_search(cpus, cpu)) return cpus;
  }
  return nodes.empty() ? numbers_in("cpu/online") : Cpus();  // A kernel without NUMA lists no node.
}

Cpus part_around(int cpu, Hardware kind) {
  switch (kind) {
    case Hardware::package:
      return numbers_in(fmt::format("cpu/cpu{}/topology/core_siblings_list", cpu));
    case Hardware::numa_node:
      return numa_node_around(cpu);
    case Hardware::l3_cache:
      return cache_around(cpu, 3);
    case Hardware::l2_cache:
      return cache_around(cpu, 2);
    case Hardware::l1_cache:
      return cache_around(cpu, 1);
    case Hardware::core:
      return numbers_in(fmt::format("cpu/cpu{}/topology/thread_siblings_list", cpu));
    default:
      return {cpu};
  }
}

std::string plain(std::string_view name) {
  constexpr std::string_view prefix = "hwloc://";
  std::string lowered(name.starts_with(prefix) ? name.substr(prefix.size()) : name);
  for (char& letter : lowered) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return lowered;
}

}  // namespace

Cpus allowed_cpus() {
  std::array<cpu_set_t, 8> mask{};  // The kernel's limit is 8,192.
  Cpus cpus;
  if (::sched_getaffinity(::getpid(), sizeof mask, mask.data()) != 0) return cpus;
  for (std::size_t cpu = 0; cpu < mask.size() * CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET_S(cpu, sizeof mask, mask.data())) cpus.push_back(static_cast<int>(cpu));
  }
  return cpus;
}

std::vector<std::vector<Cpus>> cores_by_package() {
  std::map<Cpus, std::set<Cpus>> found;
  for (const int cpu : numbers_in("cpu/online"))
    found[part_around(cpu, Hardware::package)].insert(part_around(cpu, Hardware::core));
  std::vector<std::vector<Cpus>> packages;
  packages.reserve(found.size());
  for (const auto& [package, cores] : found) packages.emplace_back(cores.begin(), cores.end());
  return packages;
}

std::optional<Hardware> hardware_named(std::string_view name) {
  const std::string wanted = plain(name);
  for (std::size_t kind = 0; kind < hardware_names.size(); ++kind) {
    if (wanted == plain(hardware_names[kind])) return static_cast<Hardware>(kind);
  }
  if (wanted == "mpi_shared_memory" || wanted == "node" || wanted == "host") return Hardware::machine;
  if (wanted == "socket") return Hardware::package;
  if (wanted == "numa") return Hardware::numa_node;
  if (wanted == "hwthread") return Hardware::thread;
  return std::nullopt;
}

int part_confined_to(Hardware kind) {
  if (kind == Hardware::machine) return 0;
  const Cpus ours = allowed_cpus();
  if (ours.empty()) return undefined;
  const Cpus part = part_around(ours.front(), kind);
  return std::ranges::includes(part, ours) ? part.front() : undefined;
}

Ref<Info> hardware_info() {
  auto info = make_ref<Info>();
  for (std::size_t kind = 0; kind < hardware_names.size(); ++kind) {
    info->set(hardware_names[kind],
              part_confined_to(static_cast<Hardware>(kind)) != undefined ? "true" : "false");
  }
  return info;
}

}  // namespace weft::mpi
