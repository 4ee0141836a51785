#include "launch/placement/topology.hpp"

#include <dlfcn.h>
#include <fmt/core.h>
#include <hwloc.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "base/reserve.hpp"

namespace weft::launch {
namespace {

constexpr const char* hwloc_soname = "libhwloc.so.15";

/// The functions that we use. Most jobs need no topology, and should not pay for loading it.
class Hwloc {
 public:
  [[nodiscard]] bool is_complete() const noexcept { return library_ != nullptr && complete_; }

 private:
  template <class Function>
  Function* find(const char* name) noexcept {
    void* symbol = library_ != nullptr ? ::dlsym(library_, name) : nullptr;
    complete_ = complete_ && symbol != nullptr;
    return reinterpret_cast<Function*>(symbol);
  }

  void* library_ = ::dlopen(hwloc_soname, RTLD_LAZY | RTLD_LOCAL);
  bool complete_ = true;

 public:
#define WEFT_HWLOC_FUNCTION(name) \
  decltype(hwloc_##name)* const name = find<decltype(hwloc_##name)>("hwloc_" #name)
  WEFT_HWLOC_FUNCTION(topology_init);
  WEFT_HWLOC_FUNCTION(topology_set_components);
  WEFT_HWLOC_FUNCTION(topology_load);
  WEFT_HWLOC_FUNCTION(topology_destroy);
  WEFT_HWLOC_FUNCTION(get_type_depth);
  WEFT_HWLOC_FUNCTION(get_obj_by_depth);
#undef WEFT_HWLOC_FUNCTION
};

bool is_at(Level level, const hwloc_obj& object) noexcept {
  switch (level) {
    case Level::hwthread:
      return object.type == HWLOC_OBJ_PU;
    case Level::core:
      return object.type == HWLOC_OBJ_CORE;
    case Level::l2cache:
      return object.type == HWLOC_OBJ_L2CACHE;
    case Level::l3cache:
      return object.type == HWLOC_OBJ_L3CACHE;
    case Level::numa:
      return object.memory_arity != 0;
    case Level::package:
      return object.type == HWLOC_OBJ_PACKAGE;
    default:
      return object.parent == nullptr;
  }
}

Processor describe(const hwloc_obj& unit) {
  Processor processor{.cpu = static_cast<int>(unit.os_index)};
  for (std::size_t index = 0; index < processor.parts.size(); ++index) {
    const auto level = static_cast<Level>(index);
    const hwloc_obj* part = &unit;
    while (part != nullptr && !is_at(level, *part)) part = part->parent;
    // A level that the machine lacks is as wide as the one below, or for a package as the machine.
    const int otherwise =
        level == Level::hwthread || level == Level::package ? -1 : processor.parts[index - 1];
    processor.parts[index] = part != nullptr ? static_cast<int>(part->gp_index) : otherwise;
  }
  return processor;
}

}  // namespace

Result<Topology> discover_topology(const Cpus& usable) {
  // The plug-ins look for GPUs and displays, which can take seconds. The ranks' environment is a copy.
  ::setenv("HWLOC_PLUGINS_PATH", "", 1);
  // It crashes if an allocation fails.
  if (!reserve::heap_has_room_for(16 * mib))
    return fail(Errc::no_memory, "there is no memory left for hwloc");
  const Hwloc hwloc;
  if (!hwloc.is_complete()) return fail(Errc::system, fmt::format("{} cannot be loaded", hwloc_soname));

  hwloc_topology_t machine = nullptr;
  if (hwloc.topology_init(&machine) != 0) return fail_errno("starting hwloc");
  const std::unique_ptr<hwloc_topology, void (*)(hwloc_topology_t)> owner(machine, hwloc.topology_destroy);
  // This one visits every processor, busy or not, to learn nothing that we use.
  hwloc.topology_set_components(machine, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
  if (hwloc.topology_load(machine) != 0) return fail_errno("reading the machine's topology");

  Topology topology;
  const int depth = hwloc.get_type_depth(machine, HWLOC_OBJ_PU);
  for (const hwloc_obj* unit = hwloc.get_obj_by_depth(machine, depth, 0); unit != nullptr;
       unit = unit->next_cousin) {
    if (std::ranges::binary_search(usable, static_cast<int>(unit->os_index)))
      topology.push_back(describe(*unit));
  }
  if (topology.empty()) return fail(Errc::system, "hwloc knows none of the processors that we may use");
  return topology;
}

std::vector<Topology> divide(const Topology& topology, Level level) {
  std::vector<Topology> parts;
  for (const Processor& processor : topology) {
    if (parts.empty() || parts.back().front().part(level) != processor.part(level)) parts.emplace_back();
    parts.back().push_back(processor);
  }
  return parts;
}

}  // namespace weft::launch
