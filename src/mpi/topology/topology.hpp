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

/// Whom this rank's neighbourhood collectives involve, in the order of their blocks. On a grid, that is the
/// rank below and the rank above on each axis, and either may be `proc_null`.
class Neighbours {
 public:
  /// Raises MPI_ERR_TOPOLOGY if the communicator has none.
  explicit Neighbours(const Comm& comm);

  [[nodiscard]] bool are_on_grid() const noexcept { return grid_ != nullptr; }
  [[nodiscard]] int source_count() const noexcept { return count(sources_); }
  [[nodiscard]] int destination_count() const noexcept { return count(destinations_); }
  [[nodiscard]] int source(int index) const { return at(sources_, index); }
  [[nodiscard]] int destination(int index) const { return at(destinations_, index); }

 private:
  [[nodiscard]] int count(std::span<const int> listed) const noexcept;
  [[nodiscard]] int at(std::span<const int> listed, int index) const;

  int rank_;
  const Cartesian* grid_ = nullptr;
  std::span<const int> sources_;
  std::span<const int> destinations_;
};

[[nodiscard]] inline int source_count(const Comm& comm) { return Neighbours(comm).source_count(); }
[[nodiscard]] inline int destination_count(const Comm& comm) { return Neighbours(comm).destination_count(); }

/// A communicator of the first `size` ranks, which is empty for the others.
[[nodiscard]] Ref<Comm> create_with_topology(Comm& comm, int size, Topology topology);

}  // namespace weft::mpi
