#pragma once

#include <cstdint>
#include <variant>

#include "mpi/topology/cartesian.hpp"
#include "mpi/topology/graph.hpp"

namespace weft::mpi {

/// How a communicator's ranks are arranged. It never changes. Ranks keep their order, whatever `reorder`
/// says.
struct Topology {
  std::variant<Cartesian, Graph, DistributedGraph> shape;
};

enum class TopologyKind : int { none = -32766, cartesian = 211, graph, distributed_graph };

/// MPI_Topo_test
[[nodiscard]] TopologyKind topology_kind(const Comm& comm) noexcept;

// These raise MPI_ERR_TOPOLOGY if the communicator has another topology, or none.
[[nodiscard]] const Cartesian& cartesian_of(const Comm& comm);
[[nodiscard]] const Graph& graph_of(const Comm& comm);
[[nodiscard]] const DistributedGraph& distributed_graph_of(const Comm& comm);

/// A communicator of the first `size` ranks, which is empty for the others.
[[nodiscard]] Ref<Comm> create_with_topology(Comm& comm, int size, Topology topology);

}  // namespace weft::mpi
