#pragma once

#include <optional>
#include <span>
#include <vector>

#include "mpi/communicator/comm.hpp"

namespace weft::mpi {

/// A graph that every rank knows in full, in the form that MPI_Graph_create takes.
struct Graph {
  std::vector<int> index;
  std::vector<int> edges;

  [[nodiscard]] std::span<const int> neighbours_of(int rank) const;
};

/// `edges` has as many entries as the last index says. The result is empty for a rank beyond the graph.
[[nodiscard]] Ref<Comm> create_graph(Comm& comm, std::span<const int> index, const int* edges);
/// MPI_Graph_map. The result may be `undefined`.
[[nodiscard]] int map_to_graph(const Comm& comm, std::span<const int> index, const int* edges);

/// The edges that meet this rank.
struct DistributedGraph {
  struct Neighbours {
    std::vector<int> ranks;
    std::vector<int> weights;  ///< Empty if the graph has none.
  };

  Neighbours sources;
  Neighbours destinations;
  bool is_weighted = false;
};

/// A weight for each edge, or nothing for MPI_UNWEIGHTED. The pointer is not followed if there are no edges.
using Weights = std::optional<const int*>;

/// MPI_Dist_graph_create_adjacent
[[nodiscard]] Ref<Comm> create_adjacent_graph(Comm& comm, std::span<const int> sources,
                                              Weights source_weights, std::span<const int> destinations,
                                              Weights dest_weights);
/// MPI_Dist_graph_create. `destinations` has as many entries as the degrees add up to.
[[nodiscard]] Ref<Comm> create_distributed_graph(Comm& comm, std::span<const int> sources,
                                                 std::span<const int> degrees, const int* destinations,
                                                 Weights weights);

}  // namespace weft::mpi
