#include "mpi/collective/background.hpp"
#include "mpi/topology/topology.hpp"

namespace weft::mpi {
namespace collective {
namespace {

Data block_for(const Data& send, int /*destination*/) noexcept { return send; }
Data block_for(const Blocks& send, int destination) noexcept { return send[destination]; }

// Several edges may join two ranks, and then their blocks match in order. On a grid, what a rank sends down
// an axis arrives from above, so each axis's two receives swap: on a ring of one or two, both name one rank.
template <class Sent>
Task swap_along_edges(Call& call, Sent send, Blocks receive) {
  const Neighbours neighbours(call.comm());
  for (int index = 0; index < neighbours.destination_count(); ++index) {
    const int to = neighbours.destination(index);
    if (to != proc_null) call.send(call.all(), to, block_for(send, index));
  }
  for (int turn = 0; turn < neighbours.source_count(); ++turn) {
    const int index = neighbours.are_on_grid() ? turn ^ 1 : turn;
    const int from = neighbours.source(index);
    if (from != proc_null) call.receive(call.all(), from, receive[index]);
  }
  co_await call.transfers();
}

}  // namespace
}  // namespace collective

Handle gather_from_neighbours(const Data& send, const Blocks& receive, Comm& comm, Timing timing) {
  return collective::perform<collective::swap_along_edges<Data>>(timing, comm, send, receive);
}

Handle exchange_with_neighbours(const Blocks& send, const Blocks& receive, Comm& comm, Timing timing) {
  return collective::perform<collective::swap_along_edges<Blocks>>(timing, comm, send, receive);
}

}  // namespace weft::mpi
