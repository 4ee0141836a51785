#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "mpi/common/object.hpp"

// The parts of a host, as the kernel describes them.
namespace weft::mpi {

class Info;

enum class Hardware : std::uint8_t {
  machine,
  package,
  numa_node,
  l3_cache,
  l2_cache,
  l1_cache,
  core,
  thread
};

/// hwloc's names, which programs use. They go from large to small.
inline constexpr std::array<std::string_view, 8> hardware_names{
    "hwloc://Machine", "hwloc://Package", "hwloc://NUMANode", "hwloc://L3Cache",
    "hwloc://L2Cache", "hwloc://L1Cache", "hwloc://Core",     "hwloc://PU"};

/// It takes any case, no prefix too, and the other names that MPICH and Open MPI take.
[[nodiscard]] std::optional<Hardware> hardware_named(std::string_view name);

/// A number for the one part of that kind, on this host, which has all the CPUs that the process may use.
/// It is `undefined` if there is none.
[[nodiscard]] int part_confined_to(Hardware kind);

/// In rising order.
using Cpus = std::vector<int>;

/// Those that the process may use.
[[nodiscard]] Cpus allowed_cpus();
/// For each package of this host, the CPUs of each of its cores.
[[nodiscard]] std::vector<std::vector<Cpus>> cores_by_package();

/// MPI_Get_hw_resource_info
[[nodiscard]] Ref<Info> hardware_info();

}  // namespace weft::mpi
