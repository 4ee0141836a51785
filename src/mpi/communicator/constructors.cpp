#include "mpi/communicator/constructors.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "mpi/collective/collectives.hpp"
#include "mpi/communicator/context.hpp"
#include "mpi/environment/process.hpp"
#include "mpi/errors/errhandler.hpp"
#include "mpi/info/info.hpp"

namespace weft::mpi {
namespace {

Ref<Comm> make_child(const Comm& parent, Context context, const Group& group,
                     std::shared_ptr<const Topology> topology = {}) {
  auto child = make_ref<Comm>(context, group, std::move(topology));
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

bool asks_for_host(const Info* info) {
  if (info == nullptr) return false;
  const std::optional<std::string> resource = info->get("mpi_hw_resource_type");
  return resource == "mpi_shared_memory" || resource == "hwloc://Machine";
}

bool spans_hosts(const Comm& comm) {
  const std::span members = comm.group().members();
  return std::ranges::any_of(members, [&](auto member) { return host_of(member) != host_of(members[0]); });
}

bool splits_by_host(const Comm& comm, SplitType type, const Info* info) {
  switch (type) {
    case SplitType::none:
      return false;
    case SplitType::shared:
      return true;
    case SplitType::hw_unguided:  // Its parts must be smaller than the whole.
      return spans_hosts(comm);
    case SplitType::hw_guided:
    case SplitType::resource_guided:
      return asks_for_host(info);
  }
  reject(ErrorClass::arg, "split_type", static_cast<int>(type),
         "it must be an MPI_COMM_TYPE_* constant or MPI_UNDEFINED");
}

}  // namespace

Ref<Comm> duplicate(Comm& comm, const Info* info) {
  Ref<Comm> copy = make_child(comm, agree_on_context(comm), comm.group(), comm.topology());
  if (info != nullptr) copy->set_hints(*info);
  comm.attributes().copy_to(comm, copy->attributes(), *copy);
  return copy;
}

Ref<Comm> create_comm(Comm& comm, const Group& group, std::shared_ptr<const Topology> topology) {
  // Disjoint groups exchange no messages, so one context serves them all.
  const Context context = agree_on_context(comm);
  ranks_of_subgroup(comm,
                    group);  // After the collective, so that one rank's mistake leaves no other waiting.
  if (group.rank() == undefined) return {};
  return make_child(comm, context, shared_if_equal(group, comm), std::move(topology));
}

Ref<Comm> create_comm_among(Comm& comm, const Group& group, int tag) {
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

Ref<Comm> split(Comm& comm, int color, int key) {
  // Each rank offers a context, and a part takes that of its lowest rank, so one collective does it all.
  struct Choice {
    int color;
    int key;
    Context offer;
  };
  const Choice ours{color, key, fresh_context()};
  std::vector<Choice> choices(comm.size());
  all_gather(Data::of_bytes(&ours, sizeof ours), Blocks(Data::of_bytes(choices.data(), sizeof ours)), comm);

  if (color == undefined) return {};
  if (color < 0) reject(ErrorClass::arg, "color", color, "it must be MPI_UNDEFINED or not negative");
  std::vector<int> ranks;
  for (int rank = 0; rank < comm.size(); ++rank) {
    if (choices[rank].color == color) ranks.push_back(rank);
  }
  std::ranges::sort(ranks, {}, [&](int rank) { return std::pair(choices[rank].key, rank); });
  return make_child(comm, choices[ranks.front()].offer, *include(comm.group(), ranks));
}

Ref<Comm> split_by_type(Comm& comm, SplitType type, int key, const Info* info) {
  const int host = host_of(comm.group().members()[comm.rank()]);
  return split(comm, splits_by_host(comm, type, info) ? host : undefined, key);
}

}  // namespace weft::mpi
