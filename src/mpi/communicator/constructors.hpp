#pragma once

#include "mpi/communicator/comm.hpp"

// The calls that make a communicator. They are collective, and the result has its parent's error handler.
// An empty Ref is MPI_COMM_NULL, and a null `info` is MPI_INFO_NULL.
namespace weft::mpi {

/// Keeps the topology and the attributes that their keys copy. The hints are those of `info`.
[[nodiscard]] Ref<Comm> duplicate(Comm& comm, const Info* info = nullptr);

/// Ranks may give different groups, if those are disjoint.
[[nodiscard]] Ref<Comm> create_comm(Comm& comm, const Group& group,
                                    std::shared_ptr<const Topology> topology = {});
/// MPI_Comm_create_group: only the group's members take part.
[[nodiscard]] Ref<Comm> create_comm_among(Comm& comm, const Group& group, int tag);

/// MPI_Comm_create_from_group. It needs the engine, but no communicator.
[[nodiscard]] Ref<Comm> create_comm_from_group(const Group& group, std::string_view tag, const Info* info,
                                               const Errhandler& errhandler);

/// `color` may be `undefined`.
[[nodiscard]] Ref<Comm> split(Comm& comm, int color, int key);

enum class SplitType : int { none = -32766, shared = 221, hw_unguided, hw_guided, resource_guided };

/// The one level of hardware that it knows is the host.
[[nodiscard]] Ref<Comm> split_by_type(Comm& comm, SplitType type, int key, const Info* info);

}  // namespace weft::mpi
