#include <algorithm>
#include <array>
#include <numeric>

#include "mpi/collective/forms.hpp"
#include "sim/dice.hpp"

namespace weft::test {
namespace {

using List = std::vector<int>;

// One of this rank's incoming edges: who sends, and which of its blocks.
struct Source {
  int rank;
  int block;
};

constexpr int untouched = -1;
int label(int rank, int block) { return 1000 * rank + block; }

// Blocks of `length` ints that each hold one number, laid out forwards or backwards.
struct Laid {
  Laid(const List& labels, int length, bool is_reversed)
      : counts(labels.size(), length), types(labels.size(), MPI_INT) {
    ints.resize(labels.size() * length);
    for (std::size_t block = 0; block < labels.size(); ++block) {
      places.push_back(static_cast<int>(is_reversed ? labels.size() - 1 - block : block) * length);
      bytes.push_back(places.back() * MPI_Aint{sizeof(int)});
      std::fill_n(ints.begin() + places.back(), length, labels[block]);
    }
  }

  List ints;
  List counts;
  List places;
  std::vector<MPI_Aint> bytes;
  std::vector<MPI_Datatype> types;
};

enum Variant : std::uint8_t { allgather, alltoall, allgatherv, alltoallv, alltoallw };

void check(Variant variant, const Form& form, int length, MPI_Comm comm, const std::vector<Source>& sources,
           int destinations) {
  const bool gathers = variant == allgather || variant == allgatherv;
  List own(gathers ? 1 : destinations);
  std::iota(own.begin(), own.end(), label(rank_in(comm), 0));
  List due;
  for (const auto [rank, block] : sources) {
    due.push_back(rank == MPI_PROC_NULL ? untouched : label(rank, gathers ? 0 : block));
  }
  const Laid out(own, length, variant >= allgatherv);
  Laid in(List(sources.size(), untouched), length, variant >= allgatherv);
  if (variant == allgather) {
    form.call(WEFT_FORMS(Neighbor_allgather, Ineighbor_allgather), out.ints.data(), length, MPI_INT,
              in.ints.data(), length, MPI_INT, comm);
  } else if (variant == alltoall) {
    form.call(WEFT_FORMS(Neighbor_alltoall, Ineighbor_alltoall), out.ints.data(), length, MPI_INT,
              in.ints.data(), length, MPI_INT, comm);
  } else if (variant == allgatherv) {
    form.call(WEFT_FORMS(Neighbor_allgatherv, Ineighbor_allgatherv), out.ints.data(), length, MPI_INT,
              in.ints.data(), in.counts.data(), in.places.data(), MPI_INT, comm);
  } else if (variant == alltoallv) {
    form.call(WEFT_FORMS(Neighbor_alltoallv, Ineighbor_alltoallv), out.ints.data(), out.counts.data(),
              out.places.data(), MPI_INT, in.ints.data(), in.counts.data(), in.places.data(), MPI_INT, comm);
  } else {
    form.call(WEFT_FORMS(Neighbor_alltoallw, Ineighbor_alltoallw), out.ints.data(), out.counts.data(),
              out.bytes.data(), out.types.data(), in.ints.data(), in.counts.data(), in.bytes.data(),
              in.types.data(), comm);
  }
  EXPECT_TRUE(in.ints == Laid(due, length, variant >= allgatherv).ints)
      << "variant " << int{variant} << ", form " << int{form.kind} << ", length " << length;
}

void check_every_call(MPI_Comm comm, const std::vector<Source>& sources, int destinations) {
  for (const Form::Kind kind : {Form::blocking, Form::nonblocking, Form::persistent}) {
    for (const Variant variant : {allgather, alltoall, allgatherv, alltoallv, alltoallw}) {
      check(variant, {kind, 2}, variant == alltoallv ? 40'000 : variant + 1, comm, sources, destinations);
    }
  }
}

// Each rank's destinations.
using Edges = std::vector<List>;

// Seeded, with loops, repeated edges and ranks that have none.
Edges roll_edges(int ranks, bool is_symmetric) {
  sim::Dice dice(ranks);
  Edges edges(ranks);
  for (int edge = 0; edge < ranks + 1; ++edge) {
    const auto from = static_cast<int>(dice.below(ranks));
    const auto to = static_cast<int>(dice.below(ranks));
    for (int copies = dice.one_of({1, 1, 2}); copies > 0; --copies) {
      edges[from].push_back(to);
      if (is_symmetric && from != to) edges[to].push_back(from);
    }
  }
  return edges;
}

// The nth edge from a rank meets that rank's nth edge to us.
std::vector<Source> pair_up(const List& sources, const Edges& edges, int self) {
  std::vector<Source> paired;
  List next_block(edges.size());
  for (const int from : sources) {
    while (edges[from][next_block[from]] != self) ++next_block[from];
    paired.push_back({from, next_block[from]++});
  }
  return paired;
}

using NeighbourhoodCollectives = Ranks;

TEST_F(NeighbourhoodCollectives, FollowAGridsAxesEvenRoundRingsOfOneOrTwo) {
  const int half = std::max(size / 2, 1);
  const std::array dims{size / half, 1, half};
  for (const std::array periods : {std::array{1, 1, 1}, std::array{0, 0, 0}, std::array{1, 0, 0}}) {
    OwnedComm grid;
    MPI_Cart_create(world, 3, dims.data(), periods.data(), 0, grid.out());
    if (grid == MPI_COMM_NULL) continue;
    std::vector<Source> sources;
    for (int axis = 0; axis < 3; ++axis) {
      int below = 0;
      int above = 0;
      MPI_Cart_shift(grid, axis, 1, &below, &above);
      sources.insert(sources.end(), {{below, 2 * axis + 1}, {above, 2 * axis}});
    }
    check_every_call(grid, sources, 6);
  }
}

TEST_F(NeighbourhoodCollectives, FollowAGraphsEdges) {
  const Edges edges = roll_edges(size, true);
  List index;
  List all;
  for (const List& of_rank : edges) {
    all.insert(all.end(), of_rank.begin(), of_rank.end());
    index.push_back(static_cast<int>(all.size()));
  }
  OwnedComm graph;
  MPI_Graph_create(world, size, index.data(), all.data(), 0, graph.out());
  check_every_call(graph, pair_up(edges[rank], edges, rank), static_cast<int>(edges[rank].size()));
}

TEST_F(NeighbourhoodCollectives, FollowADistributedGraphsEdges) {
  const Edges edges = roll_edges(size, false);
  List sources;
  for (int from = 0; from < size; ++from)
    sources.insert(sources.end(), std::ranges::count(edges[from], rank), from);
  sim::Dice(rank).shuffle(sources);
  const auto destinations = static_cast<int>(edges[rank].size());
  OwnedComm graph;
  MPI_Dist_graph_create_adjacent(world, static_cast<int>(sources.size()), sources.data(), MPI_UNWEIGHTED,
                                 destinations, edges[rank].data(), MPI_UNWEIGHTED, MPI_INFO_NULL, 0,
                                 graph.out());
  check_every_call(graph, pair_up(sources, edges, rank), destinations);
}

TEST_F(NeighbourhoodCollectives, NeedATopology) {
  const ReturnErrors returning;
  int received = 0;
  EXPECT_TRUE(failed_with(MPI_Neighbor_allgather(&rank, 1, MPI_INT, &received, 1, MPI_INT, world),
                          MPI_ERR_TOPOLOGY, "no topology"));
}

}  // namespace
}  // namespace weft::test
