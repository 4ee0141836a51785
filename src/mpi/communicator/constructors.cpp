#include "mpi/communicator/constructors.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "mpi/communicator/context.hpp"
#include "mpi/errors/errhandler.hpp"
#include "mpi/info/info.hpp"
#include "mpi/pt2pt/request.hpp"
#include "mpi/recovery/obstacle.hpp"

namespace weft::mpi {
namespace {

Ref<Comm> inheriting(const Comm& parent, Ref<Comm> child) {
  child->set_errhandler(*parent.errhandler());
  return child;
}

std::vector<int> ranks_of_subgroup(const Comm& comm, const Group& group) {
  std::vector<int> ranks = ranks_in(group, comm.group());
  if (const auto stranger = std::ranges::find(ranks, undefined); stranger != ranks.end()) {
    raise(ErrorClass::group,
          fmt::format("rank {} of group is not in the communicator", stranger - ranks.begin()));
  }
  return ranks;
}

// MPI_Comm_create and its kin often get a new group of the same ranks, which then need not be kept.
const Group& shared_if_equal(const Group& group, const Comm& comm) {
  return std::ranges::equal(group.members(), comm.group().members()) ? comm.group() : group;
}

}  // namespace

Ref<Comm> make_child(const Comm& parent, Context context, const Group& group, const Group* remote) {
  return inheriting(
      parent, remote != nullptr ? make_ref<Comm>(context, group, *remote) : make_ref<Comm>(context, group));
}

Ref<Comm> duplicate(Comm& comm, const Info* info) {
  const Context context = derive_context(comm);
  Ref<Comm> copy = comm.is_inter() ? make_child(comm, context, comm.group(), &comm.peer_group())
                                   : inheriting(comm, make_ref<Comm>(context, comm.group(), comm.topology()));
  if (info != nullptr) copy->set_hints(*info);
  comm.attributes().copy_to(comm, copy->attributes(), *copy);
  return copy;
}

std::pair<Ref<Comm>, Handle> duplicate_at_once(Comm& comm, const Info* info) {
  require_no_obstacle(comm);
  return {duplicate(comm, info), RequestTable::sent};
}

Ref<Comm> create_comm(Comm& comm, const Group& group, std::shared_ptr<const Topology> topology) {
  // The group is checked last, so that one rank's mistake leaves no other waiting.
  if (comm.is_inter()) {
    Ref<Comm> part = split(comm, group.rank() == undefined ? undefined : 0, group.rank());
    ranks_of_subgroup(comm, group);
    return part;
  }
  const Context context = derive_context(comm);  // Disjoint groups exchange no messages, so one serves all.
  ranks_of_subgroup(comm, group);
  if (group.rank() == undefined) return {};
  return inheriting(comm, make_ref<Comm>(context, shared_if_equal(group, comm), std::move(topology)));
}

Ref<Comm> create_comm_among(Comm& comm, const Group& group, int tag) {
  check_intra(comm);
  if (tag < 0) reject(ErrorClass::tag, "tag", tag, "it must not be negative");
  ranks_of_subgroup(comm, group);
  if (group.rank() == undefined) return {};
  return make_child(comm, agree_on_context(comm, group, tag), shared_if_equal(group, comm));
}

Ref<Comm> create_comm_from_group(const Group& group, std::string_view tag, const Info* info,
                                 const Errhandler& errhandler) {
  if (group.size() == 0) return {};
  if (group.rank() == undefined) raise(ErrorClass::group, "this process is not a member of group");
  auto comm = make_ref<Comm>(agree_on_context(group, tag), group);
  comm->set_errhandler(errhandler);
  if (info != nullptr) comm->set_hints(*info);
  return comm;
}

}  // namespace weft::mpi
