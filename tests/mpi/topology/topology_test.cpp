#include <algorithm>
#include <array>
#include <climits>

#include "mpi/harness/harness.hpp"

namespace weft::test {
namespace {

using List = std::vector<int>;

int topology_of(MPI_Comm comm) {
  int kind = -1;
  MPI_Topo_test(comm, &kind);
  return kind;
}

List chosen_dims(int nodes, List dims) {
  MPI_Dims_create(nodes, static_cast<int>(dims.size()), dims.data());
  return dims;
}

TEST(Dimensions, FillOnlyTheZerosLargestFirst) {
  EXPECT_EQ(chosen_dims(6, {0, 0}), (List{3, 2}));
  EXPECT_EQ(chosen_dims(7, {0, 0}), (List{7, 1}));
  EXPECT_EQ(chosen_dims(6, {0, 3, 0}), (List{2, 3, 1}));
  EXPECT_EQ(chosen_dims(1, {0, 0}), (List{1, 1}));
  EXPECT_EQ(chosen_dims(72, {0, 0}), (List{9, 8}));
  EXPECT_EQ(chosen_dims(360, List(3)), (List{10, 6, 6}));  // As close as 9, 8 and 5, and less thin.
  EXPECT_EQ(chosen_dims(INT_MAX, {0, 0}), (List{INT_MAX, 1}));
  EXPECT_EQ(chosen_dims(1 << 30, List(30)), List(30, 2));
  EXPECT_EQ(chosen_dims(2'095'133'040, List(40)).front(), 19);  // No int has more divisors.
}

TEST(Dimensions, AreAsCloseAsAnExhaustiveSearchFinds) {
  for (int nodes = 1; nodes <= 400; ++nodes) {
    int least_gap = nodes;
    for (int low = 1; low * low * low <= nodes; ++low) {
      for (int middle = low; low * middle * middle <= nodes; ++middle) {
        if (nodes % (low * middle) == 0) least_gap = std::min(least_gap, nodes / (low * middle) - low);
      }
    }
    const List dims = chosen_dims(nodes, List(3));
    ASSERT_EQ(dims[0] * dims[1] * dims[2], nodes);
    ASSERT_TRUE(dims[0] >= dims[1] && dims[1] >= dims[2]) << nodes;
    ASSERT_EQ(dims[0] - dims[2], least_gap) << nodes;
  }
}

// Rows wrap around and columns do not. With more than one rank, the last is left out.
class Grids : public Ranks {
 protected:
  Grids() { MPI_Cart_create(world, 2, dims.data(), periods.data(), 1, grid.out()); }

  const int grid_size = std::max(size - 1, 1);
  const List dims = chosen_dims(grid_size, {0, 0});
  const List periods{1, 0};
  const int row = rank / dims[1];
  const int column = rank % dims[1];
  OwnedComm grid;
};

TEST_F(Grids, PlaceTheFirstRanksInRowMajorOrder) {
  int mapped = -1;
  MPI_Cart_map(world, 2, dims.data(), periods.data(), &mapped);
  EXPECT_EQ(mapped, rank < grid_size ? rank : MPI_UNDEFINED);
  ASSERT_EQ(grid == MPI_COMM_NULL, rank >= grid_size);
  if (grid == MPI_COMM_NULL) return;

  const OwnedComm copy = duplicate(grid);
  EXPECT_EQ(topology_of(copy), MPI_CART);
  EXPECT_EQ(topology_of(split(grid, 0, 0)), MPI_UNDEFINED);
  std::array<List, 3> described{List(2), List(2), List(2)};
  MPI_Cart_get(copy, 2, described[0].data(), described[1].data(), described[2].data());
  EXPECT_EQ(described, (std::array{dims, periods, List{row, column}}));

  List coords(2);
  MPI_Cart_coords(grid, grid_size - 1, 2, coords.data());
  EXPECT_EQ(coords, (List{dims[0] - 1, dims[1] - 1}));
  int found = -1;
  MPI_Cart_rank(grid, List{row - 2 * dims[0], column}.data(), &found);
  EXPECT_EQ(found, rank);
}

TEST_F(Grids, ShiftsWrapOrFallOffTheEdge) {
  if (grid == MPI_COMM_NULL) return;
  int source = 0;
  int dest = 0;
  MPI_Cart_shift(grid, 0, -1, &source, &dest);
  EXPECT_EQ(source, (rank + dims[1]) % grid_size);
  EXPECT_EQ(dest, (rank - dims[1] + grid_size) % grid_size);
  MPI_Cart_shift(grid, 1, 1, &source, &dest);
  EXPECT_EQ(source, column == 0 ? MPI_PROC_NULL : rank - 1);
  EXPECT_EQ(dest, column == dims[1] - 1 ? MPI_PROC_NULL : rank + 1);
}

TEST_F(Grids, SubgridsKeepTheChosenDimensions) {
  if (grid == MPI_COMM_NULL) return;
  for (const int kept : {0, 1, 2, 3}) {
    const List remain{kept / 2, kept % 2};
    List expected;
    for (int other = 0; other < grid_size; ++other) {
      if ((remain[0] != 0 || other / dims[1] == row) && (remain[1] != 0 || other % dims[1] == column)) {
        expected.push_back(other);
      }
    }
    OwnedComm part;
    MPI_Cart_sub(grid, remain.data(), part.out());
    EXPECT_EQ(members_of(part), expected);
    int dimensions = -1;
    MPI_Cartdim_get(part, &dimensions);
    EXPECT_EQ(dimensions, remain[0] + remain[1]);
  }
}

TEST_F(Grids, RefuseWrongArguments) {
  const ReturnErrors returning;
  OwnedComm made;
  int result = 0;
  EXPECT_TRUE(failed_with(MPI_Cartdim_get(world, &result), MPI_ERR_TOPOLOGY, "no Cartesian topology"));
  EXPECT_TRUE(failed_with(MPI_Cart_create(world, 2, List{1, -2}.data(), periods.data(), 0, made.out()),
                          MPI_ERR_DIMS, "dims[1] is -2"));
  EXPECT_TRUE(failed_with(MPI_Cart_create(world, 2, List{1, 99}.data(), periods.data(), 0, made.out()),
                          MPI_ERR_ARG, "dims[1] is 99"));
  EXPECT_TRUE(failed_with(MPI_Dims_create(7, 2, List{0, 3}.data()), MPI_ERR_DIMS, "nnodes is 7"));
  if (grid == MPI_COMM_NULL) return;
  MPI_Comm_set_errhandler(grid, MPI_ERRORS_RETURN);
  EXPECT_TRUE(failed_with(MPI_Cart_rank(grid, List{0, -1}.data(), &result), MPI_ERR_ARG, "coords[1] is -1"));
  EXPECT_TRUE(failed_with(MPI_Cart_coords(grid, 99, 2, List(2).data()), MPI_ERR_RANK, "rank is 99"));
  EXPECT_TRUE(failed_with(MPI_Cart_coords(grid, 0, 1, &result), MPI_ERR_ARG, "maxdims is 1"));
  EXPECT_TRUE(failed_with(MPI_Cart_shift(grid, 2, 1, &result, &result), MPI_ERR_ARG, "direction is 2"));
}

class Graphs : public Ranks {
 protected:
  /// Sources, their weights, destinations and theirs. Weights are left empty if there are none.
  static std::array<List, 4> edges_at(MPI_Comm graph) {
    int in = -1;
    int out = -1;
    int is_weighted = -1;
    MPI_Dist_graph_neighbors_count(graph, &in, &out, &is_weighted);
    std::array<List, 4> edges{List(in), List(in * is_weighted), List(out), List(out * is_weighted)};
    MPI_Dist_graph_neighbors(graph, in, edges[0].data(), is_weighted != 0 ? edges[1].data() : MPI_UNWEIGHTED,
                             out, edges[2].data(), is_weighted != 0 ? edges[3].data() : MPI_UNWEIGHTED);
    return edges;
  }
};

TEST_F(Graphs, EveryRankKnowsAWholeGraph) {
  List index;
  List edges;
  for (int node = 0; node < size; ++node) {
    edges.insert(edges.end(), {(node + 1) % size, 0});
    index.push_back(2 * node + 2);
  }
  OwnedComm graph;
  MPI_Graph_create(world, size, index.data(), edges.data(), 0, graph.out());
  EXPECT_EQ(topology_of(graph), MPI_GRAPH);
  int mapped = -1;
  MPI_Graph_map(world, 1, List{0}.data(), edges.data(), &mapped);
  EXPECT_EQ(mapped, rank == 0 ? 0 : MPI_UNDEFINED);

  List counts(3);
  MPI_Graphdims_get(graph, counts.data(), &counts[1]);
  MPI_Graph_neighbors_count(graph, previous, &counts[2]);
  EXPECT_EQ(counts, (List{size, 2 * size, 2}));
  std::array<List, 3> told{List(size), List(2 * size), List(2)};
  MPI_Graph_get(graph, size, 2 * size, told[0].data(), told[1].data());
  MPI_Graph_neighbors(graph, previous, 2, told[2].data());
  EXPECT_EQ(told, (std::array{index, edges, List{rank, 0}}));
}

TEST_F(Graphs, AdjacentEdgesKeepTheirOrder) {
  const List sources{previous, rank};
  const List destinations{rank, next};
  OwnedComm graph;
  MPI_Dist_graph_create_adjacent(world, 2, sources.data(), MPI_UNWEIGHTED, 2, destinations.data(),
                                 MPI_UNWEIGHTED, MPI_INFO_NULL, 0, graph.out());
  EXPECT_EQ(topology_of(graph), MPI_DIST_GRAPH);
  EXPECT_EQ(edges_at(graph), (std::array{sources, List(), destinations, List()}));
}

TEST_F(Graphs, EdgesGivenByAnyRankReachBothEnds) {
  const int after_next = (rank + 2) % size;
  const int degree = 1;
  const int weight = 100 + next;
  OwnedComm graph;
  MPI_Dist_graph_create(world, 1, &next, &degree, &after_next, &weight, MPI_INFO_NULL, 0, graph.out());
  EXPECT_EQ(edges_at(graph),
            (std::array{List{previous}, List{100 + previous}, List{next}, List{100 + rank}}));
}

TEST_F(Graphs, RefuseAnEdgeToNowhere) {
  const ReturnErrors returning;
  const int one = 1;
  const int nowhere = 99;
  OwnedComm graph;
  EXPECT_TRUE(failed_with(MPI_Graph_create(world, 1, &one, &nowhere, 0, graph.out()), MPI_ERR_RANK,
                          "edges[0] is 99"));
  EXPECT_TRUE(
      failed_with(MPI_Dist_graph_create(world, 1, &rank, &one, &nowhere, &one, MPI_INFO_NULL, 0, graph.out()),
                  MPI_ERR_RANK, "destinations[0] is 99"));
}

}  // namespace
}  // namespace weft::test
