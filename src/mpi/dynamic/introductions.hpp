#pragma once

#include "base/wire.hpp"
#include "mpi/communicator/group.hpp"
#include "mpi/environment/acquaintances.hpp"

// How a group travels to processes that may not know its members. The engine is not held.
namespace weft::mpi {

/// All that it takes to reach the members, their jobs' keys too.
[[nodiscard]] Blob introduce(const Group& group);

/// The group that another process has introduced. Only a connection tells of the death of another job's
/// process, so this waits until each of those is connected, or has proved to be out of reach.
[[nodiscard]] Ref<const Group> admit(Bytes introduction);

}  // namespace weft::mpi
