#pragma once

#include "launch/environment.hpp"
#include "launch/hosts/host_list.hpp"

namespace weft::launch {

[[nodiscard]] bool is_in_allocation(const Environment& environment);

/// The hosts of the Slurm allocation that we are in, with a slot for each task. Empty outside one, and inside
/// a rank of some job, which has no claim to all of it.
[[nodiscard]] Result<HostList> allocated_hosts(const Environment& environment);

}  // namespace weft::launch
