#pragma once

#include "mpi/collective/blocks.hpp"
#include "mpi/communicator/comm.hpp"
#include "mpi/reduction/op.hpp"

// The blocking collectives. They check the root, that an absent buffer is one that may be, and that the two
// buffers are not the same. A reduction gives the same bits on every rank and in every run, for any count.
namespace weft::mpi {

void barrier(Comm& comm);
void broadcast(const Data& data, int root, Comm& comm);

void gather(const Data& send, const Blocks& receive, int root, Comm& comm);
void scatter(const Blocks& send, const Data& receive, int root, Comm& comm);
void all_gather(const Data& send, const Blocks& receive, Comm& comm);
void all_to_all(const Blocks& send, const Blocks& receive, Comm& comm);

void reduce(const Data& send, const Data& receive, const Op& op, int root, Comm& comm);
void all_reduce(const Data& send, const Data& receive, const Op& op, Comm& comm);
void scan(const Data& send, const Data& receive, const Op& op, Comm& comm);
void exclusive_scan(const Data& send, const Data& receive, const Op& op, Comm& comm);
/// `receive` has this rank's count, and `send` has any: its true count is the sum of all ranks' counts.
/// `counts` is empty if they are all equal.
void reduce_scatter(const Data& send, const Data& receive, Numbers counts, const Op& op, Comm& comm);

}  // namespace weft::mpi
