#pragma once

#include "mpi/communicator/comm.hpp"
#include "mpi/communicator/hardware.hpp"

// The calls that make a communicator. They are collective, and the result has its parent's error handler.
// An empty Ref is MPI_COMM_NULL, and a null `info` is MPI_INFO_NULL. Some take no message, since their entry
// points have already had the ranks check their arguments together.
namespace weft::mpi {

/// Keeps the topology and the attributes that their keys copy. The hints are those of `info`.
[[nodiscard]] Ref<Comm> duplicate(Comm& comm, const Info* info = nullptr);
/// MPI_Comm_idup. It takes no message, so its request is complete.
[[nodiscard]] std::pair<Ref<Comm>, Handle> duplicate_at_once(Comm& comm, const Info* info = nullptr);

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

enum class SplitType : int {
  none = -32766,
  // Open MPI's own.
  hardware_thread = 1,
  core,
  l1_cache,
  l2_cache,
  l3_cache,
  socket,
  numa,
  board,
  host,
  computational_unit,
  cluster,

  shared = 221,
  hw_unguided,
  hw_guided,
  resource_guided,
};

/// For `hw_unguided`, `info` is told which kind of hardware the result shares.
[[nodiscard]] Ref<Comm> split_by_type(Comm& comm, SplitType type, int key, Info* info);

/// Only the leader looks at `peer_comm`, `remote_leader` and `tag`. The groups need not know each other.
[[nodiscard]] Ref<Comm> create_intercomm(Comm& local, int local_leader, const Comm* peer_comm,
                                         int remote_leader, int tag);
/// MPI_Intercomm_create_from_groups. Only the leader needs `remote`.
[[nodiscard]] Ref<Comm> create_intercomm(const Group& local, int local_leader, const Group* remote,
                                         int remote_leader, std::string_view tag, const Info* info,
                                         const Errhandler& errhandler);
[[nodiscard]] Ref<Comm> merge(Comm& intercomm, bool is_high);

// For those: the new communicator itself. `remote` is null unless it has two groups.
[[nodiscard]] Ref<Comm> make_child(const Comm& parent, Context context, const Group& group,
                                   const Group* remote = nullptr);

}  // namespace weft::mpi
