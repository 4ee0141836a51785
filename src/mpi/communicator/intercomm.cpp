#include <fmt/core.h>

#include <algorithm>

#include "base/function_ref.hpp"
#include "base/key.hpp"
#include "mpi/collective/collectives.hpp"
#include "mpi/collective/unanimity.hpp"
#include "mpi/common/problem.hpp"
#include "mpi/communicator/constructors.hpp"
#include "mpi/communicator/context.hpp"
#include "mpi/communicator/poll.hpp"
#include "mpi/communicator/side_channel.hpp"
#include "mpi/dynamic/introductions.hpp"
#include "mpi/info/info.hpp"

// Joining two groups into an intercommunicator, and merging them.
namespace weft::mpi {
namespace {

// Has the leader send a message to the other group's, and returns the answer.
using Swap = FunctionRef<Blob(Bytes)>;

fabric::PeerId leader_of(const Group& group, int rank, std::string_view name) {
  if (rank < 0 || rank >= group.size()) {
    reject(ErrorClass::rank, name, rank, fmt::format("the group's ranks are 0 to {}", group.size() - 1));
  }
  return group.members()[rank];
}

// What the leader tells its group: a context, and the other group.
Blob negotiate(const Group& local, Swap swap) {
  const Context ours = fresh_context();
  const Blob answer = swap(WireWriter().put(ours).put_sized(introduce(local)).bytes());
  WireReader reader(answer);
  const auto theirs = reader.get<Context>();
  return WireWriter().put(std::min(ours, theirs)).put_sized(reader.get_sized()).take();
}

Ref<Comm> bridge(Comm& local, int leader, Swap swap) {
  together(local, [&] { leader_of(local.group(), leader, "local_leader"); }, {"local_leader", leader});
  const Blob news = result_from(leader, local, [&] { return negotiate(local.group(), swap); });
  WireReader reader(news);
  const auto context = reader.get<Context>();
  const Ref<const Group> remote = admit(reader.get_sized());
  if (group_intersection(local.group(), *remote)->size() != 0) {
    raise(ErrorClass::comm, "the two groups have a process in common");
  }
  Ref<Comm> intercomm = make_child(local, context, local.group(), remote.get());
  barrier(*intercomm);  // Nobody sends until everyone knows the other group.
  return intercomm;
}

}  // namespace

Ref<Comm> create_intercomm(Comm& local, int local_leader, const Comm* peer_comm, int remote_leader, int tag) {
  check_intra(local, "local_comm");
  return bridge(local, local_leader, [&](Bytes message) {
    if (peer_comm == nullptr) reject(ErrorClass::comm, "peer_comm", "MPI_COMM_NULL", "the leader needs one");
    if (tag < 0) reject(ErrorClass::tag, "tag", tag, "it must not be negative");
    const fabric::PeerId other = leader_of(peer_comm->peer_group(), remote_leader, "remote_leader");
    if (std::ranges::count(local.group().members(), other) != 0) {
      reject(ErrorClass::rank, "remote_leader", remote_leader, "that process is in the local group");
    }
    return SideChannel(*peer_comm, Channel::bridge, tag).swap(other, message);
  });
}

Ref<Comm> create_intercomm(const Group& local, int local_leader, const Group* remote, int remote_leader,
                           std::string_view tag, const Info* info, const Errhandler& errhandler) {
  if (local.size() == 0 || (remote != nullptr && remote->size() == 0)) return {};
  const Ref<Comm> side = create_comm_from_group(local, tag, nullptr, errhandler);
  Ref<Comm> intercomm = bridge(*side, local_leader, [&](Bytes message) {
    if (remote == nullptr)
      reject(ErrorClass::group, "remote_group", "MPI_GROUP_NULL", "the leader needs one");
    return SideChannel(Channel::bridge, tag)
        .swap(leader_of(*remote, remote_leader, "remote_leader"), message);
  });
  if (info != nullptr) intercomm->set_hints(*info);
  return intercomm;
}

Ref<Comm> merge(Comm& intercomm, bool is_high) {
  check_inter(intercomm, "intercomm");
  // The group whose first rank has the lower claim comes first. Within one job, the lot never decides.
  struct Claim {
    std::uint32_t height;
    fabric::PeerId rank_in_job;
    std::uint64_t lot;

    auto operator<=>(const Claim&) const = default;
  };
  const Poll claims(intercomm, Claim{is_high ? 1U : 0U, intercomm.group().members()[intercomm.rank()],
                                     make_random<std::uint64_t>()});
  const bool comes_first = claims.own_side.front() < claims.peers.front();

  const Group& local = intercomm.group();
  const Group& remote = intercomm.peer_group();
  const Ref<const Group> both = comes_first ? group_union(local, remote) : group_union(remote, local);
  return make_child(intercomm, derive_context(intercomm), *both);
}

}  // namespace weft::mpi
