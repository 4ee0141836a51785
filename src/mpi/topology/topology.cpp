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

Neighbours::Neighbours(const Comm& comm) : rank_(comm.rank()) {
  if (!comm.topology()) raise(ErrorClass::topology, "comm has no topology, so its ranks have no neighbours");
  const auto* shape = &comm.topology()->shape;
  if (const auto* graph = std::get_if<Graph>(shape)) {
    sources_ = destinations_ = graph->neighbours_of(rank_);
  } else if (const auto* edges = std::get_if<DistributedGraph>(shape)) {
    sources_ = edges->sources.ranks;
    destinations_ = edges->destinations.ranks;
  } else {
    grid_ = std::get_if<Cartesian>(shape);
  }
}

int Neighbours::count(std::span<const int> listed) const noexcept {
  return are_on_grid() ? 2 * grid_->dimensions() : static_cast<int>(listed.size());
}

int Neighbours::at(std::span<const int> listed, int index) const {
  return are_on_grid() ? grid_->shift(rank_, index / 2, index % 2 == 0 ? -1 : 1).dest : listed[index];
}

Ref<Comm> create_with_topology(Comm& comm, int size, Topology topology) {
  check_intra(comm, "comm_old");
  const RankRange first_ranks{0, size - 1, 1};
  const Ref<const Group> group =
      size == 0 ? Ref(Group::empty()) : include_ranges(comm.group(), {&first_ranks, 1});
  return create_comm(comm, *group, std::make_shared<const Topology>(std::move(topology)));
}

}  // namespace weft::mpi
