#include "mpi/topology/graph.hpp"

#include <fmt/core.h>

#include <numeric>

#include "mpi/collective/collectives.hpp"
#include "mpi/collective/unanimity.hpp"
#include "mpi/common/problem.hpp"
#include "mpi/topology/topology.hpp"

namespace weft::mpi {
namespace {

void check_ranks(std::string_view name, std::span<const int> ranks, std::size_t size) {
  for (std::size_t index = 0; index < ranks.size(); ++index) {
    if (ranks[index] < 0 || static_cast<std::size_t>(ranks[index]) >= size) {
      reject(ErrorClass::rank, element_name(name, index), ranks[index],
             fmt::format("the graph has {} nodes", size));
    }
  }
}

void check_not_negative(std::string_view name, std::span<const int> values) {
  for (std::size_t index = 0; index < values.size(); ++index) {
    if (values[index] < 0) {
      reject(ErrorClass::arg, element_name(name, index), values[index], "it must not be negative");
    }
  }
}

std::span<const int> checked_array(std::string_view name, const int* first, std::size_t size) {
  if (first == nullptr && size != 0)
    reject(ErrorClass::arg, name, "null", fmt::format("there are {} edges", size));
  return {first, size};
}

std::span<const int> checked_weights(std::string_view name, Weights weights, std::size_t edges) {
  if (!weights) return {};
  const std::span<const int> values = checked_array(name, *weights, edges);
  check_not_negative(name, values);
  return values;
}

Graph checked_graph(const Comm& comm, std::span<const int> index, const int* edges) {
  if (std::ssize(index) > comm.size()) {
    reject(ErrorClass::arg, "nnodes", std::ssize(index),
           fmt::format("the communicator has {} ranks", comm.size()));
  }
  int edge_count = 0;
  for (std::size_t node = 0; node < index.size(); ++node) {
    if (index[node] < edge_count) {
      reject(ErrorClass::arg, element_name("index", node), index[node],
             fmt::format("it must be at least {}", edge_count));
    }
    edge_count = index[node];
  }
  const std::span<const int> targets = checked_array("edges", edges, edge_count);
  check_ranks("edges", targets, index.size());
  return {{index.begin(), index.end()}, {targets.begin(), targets.end()}};
}

DistributedGraph::Neighbours neighbours_from(std::span<const int> ranks, std::span<const int> weights) {
  return {{ranks.begin(), ranks.end()}, {weights.begin(), weights.end()}};
}

DistributedGraph checked_neighbours(const Comm& comm, std::span<const int> sources, Weights source_weights,
                                    std::span<const int> destinations, Weights dest_weights) {
  check_ranks("sources", sources, comm.size());
  check_ranks("destinations", destinations, comm.size());
  const bool is_weighted = source_weights || dest_weights;
  if (is_weighted && ((!source_weights && !sources.empty()) || (!dest_weights && !destinations.empty()))) {
    raise(ErrorClass::arg, "only one of sourceweights and destweights is MPI_UNWEIGHTED");
  }
  return {neighbours_from(sources, checked_weights("sourceweights", source_weights, sources.size())),
          neighbours_from(destinations, checked_weights("destweights", dest_weights, destinations.size())),
          is_weighted};
}

// What the rank at one end of an edge learns of it.
struct EdgeEnd {
  int is_outgoing;
  int neighbour;
  int weight;
};

// A list for each rank.
std::vector<std::vector<EdgeEnd>> checked_edge_ends(const Comm& comm, std::span<const int> sources,
                                                    std::span<const int> degrees, const int* destinations,
                                                    Weights weights) {
  check_ranks("sources", sources, comm.size());
  check_not_negative("degrees", degrees);
  const std::size_t edge_count = std::accumulate(degrees.begin(), degrees.end(), std::size_t{0});
  const std::span<const int> targets = checked_array("destinations", destinations, edge_count);
  check_ranks("destinations", targets, comm.size());
  const std::span<const int> edge_weights = checked_weights("weights", weights, edge_count);

  std::vector<std::vector<EdgeEnd>> lists(comm.size());
  for (std::size_t node = 0, edge = 0; node < sources.size(); ++node) {
    for (const std::size_t end = edge + degrees[node]; edge < end; ++edge) {
      const int weight = weights ? edge_weights[edge] : 1;
      lists[sources[node]].push_back({1, targets[edge], weight});
      lists[targets[edge]].push_back({0, sources[node], weight});
    }
  }
  return lists;
}

// Sends each rank its list, and returns what came, in the order of the senders.
std::vector<EdgeEnd> deliver(Comm& comm, const std::vector<std::vector<EdgeEnd>>& lists) {
  const std::size_t size = lists.size();
  std::vector<EdgeEnd> outgoing;
  std::vector<Count> sent_sizes;
  for (const std::vector<EdgeEnd>& list : lists) {
    outgoing.insert(outgoing.end(), list.begin(), list.end());
    sent_sizes.push_back(static_cast<Count>(std::span(list).size_bytes()));
  }
  std::vector<Count> received_sizes(size);
  all_to_all(Blocks(Data::of_bytes(sent_sizes.data(), sizeof(Count))),
             Blocks(Data::of_bytes(received_sizes.data(), sizeof(Count))), comm);

  const auto offsets_of = [&](const std::vector<Count>& sizes) {
    std::vector<Count> offsets(size + 1);
    std::partial_sum(sizes.begin(), sizes.end(), offsets.begin() + 1);
    return offsets;
  };
  const auto blocks_of = [&](std::vector<EdgeEnd>& ends, const auto& sizes, const auto& offsets) {
    return Blocks(reinterpret_cast<std::byte*>(ends.data()), {sizes.data(), size}, {offsets.data(), size},
                  Datatype::byte());
  };
  const std::vector<Count> sent_offsets = offsets_of(sent_sizes);
  const std::vector<Count> received_offsets = offsets_of(received_sizes);
  std::vector<EdgeEnd> incoming(received_offsets.back() / sizeof(EdgeEnd));
  all_to_all(blocks_of(outgoing, sent_sizes, sent_offsets),
             blocks_of(incoming, received_sizes, received_offsets), comm);
  return incoming;
}

}  // namespace

std::span<const int> Graph::neighbours_of(int rank) const {
  if (rank < 0 || rank >= std::ssize(index)) {
    reject(ErrorClass::rank, "rank", rank, fmt::format("the graph has {} nodes", index.size()));
  }
  const int first = rank == 0 ? 0 : index[rank - 1];
  return std::span(edges).subspan(first, index[rank] - first);
}

Ref<Comm> create_graph(Comm& comm, std::span<const int> index, const int* edges) {
  Graph graph;
  together(comm, [&] { graph = checked_graph(comm, index, edges); });
  return create_with_topology(comm, static_cast<int>(index.size()), {std::move(graph)});
}

int map_to_graph(const Comm& comm, std::span<const int> index, const int* edges) {
  return comm.rank() < std::ssize(checked_graph(comm, index, edges).index) ? comm.rank() : undefined;
}

Ref<Comm> create_adjacent_graph(Comm& comm, std::span<const int> sources, Weights source_weights,
                                std::span<const int> destinations, Weights dest_weights) {
  DistributedGraph graph{};
  together(comm,
           [&] { graph = checked_neighbours(comm, sources, source_weights, destinations, dest_weights); });
  return create_with_topology(comm, comm.size(), {std::move(graph)});
}

Ref<Comm> create_distributed_graph(Comm& comm, std::span<const int> sources, std::span<const int> degrees,
                                   const int* destinations, Weights weights) {
  check_intra(comm, "comm_old");
  std::vector<std::vector<EdgeEnd>> lists;
  together(comm, [&] { lists = checked_edge_ends(comm, sources, degrees, destinations, weights); });

  DistributedGraph graph{.is_weighted = weights.has_value()};
  for (const EdgeEnd& end : deliver(comm, lists)) {
    DistributedGraph::Neighbours& side = end.is_outgoing != 0 ? graph.destinations : graph.sources;
    side.ranks.push_back(end.neighbour);
    if (graph.is_weighted) side.weights.push_back(end.weight);
  }
  return create_with_topology(comm, comm.size(), {std::move(graph)});
}

}  // namespace weft::mpi
