#include "mpi/topology/topology.hpp"

#include <fmt/core.h>

#include <array>

#include "mpi/common/problem.hpp"
#include "mpi/communicator/constructors.hpp"

namespace weft::mpi {
namespace {

template <class Shape>
const Shape& shape_of(const Comm& comm, std::string_view name) {
  const Shape* shape = comm.topology() ? std::get_if<Shape>(&comm.topology()->shape) : nullptr;
  if (shape == nullptr) raise(ErrorClass::topology, fmt::format("comm has no {} topology", name));
  return *shape;
}

}  // namespace

TopologyKind topology_kind(const Comm& comm) noexcept {
  constexpr std::array kinds{TopologyKind::cartesian, TopologyKind::graph, TopologyKind::distributed_graph};
  return comm.topology() ? kinds[comm.topology()->shape.index()] : TopologyKind::none;
}

const Cartesian& cartesian_of(const Comm& comm) { return shape_of<Cartesian>(comm, "Cartesian"); }

const Graph& graph_of(const Comm& comm) { return shape_of<Graph>(comm, "graph"); }

const DistributedGraph& distributed_graph_of(const Comm& comm) {
  return shape_of<DistributedGraph>(comm, "distributed graph");
}

Ref<Comm> create_with_topology(Comm& comm, int size, Topology topology) {
  const RankRange first_ranks{0, size - 1, 1};
  const Ref<const Group> group =
      size == 0 ? Ref(Group::empty()) : include_ranges(comm.group(), {&first_ranks, 1});
  return create_comm(comm, *group, std::make_shared<const Topology>(std::move(topology)));
}

}  // namespace weft::mpi
