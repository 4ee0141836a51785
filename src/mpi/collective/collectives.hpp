#pragma once

#include "mpi/collective/blocks.hpp"
#include "mpi/communicator/comm.hpp"
#include "mpi/reduction/op.hpp"

// The collectives. They check the root, that an absent buffer is one that may be, and that the two buffers
// are not the same. A reduction gives the same bits on every rank and in every run, for any count and timing.
// On an intercommunicator, `root` may also be `root_here` or `proc_null`.
namespace weft::mpi {

/// A collective returns its request, or none if it is blocking. Only the buffers need outlive the call.
enum class Timing : std::uint8_t { blocking, nonblocking, persistent };

[[nodiscard]] inline bool is_root(int root, const Comm& comm) noexcept {
  return root == (comm.is_inter() ? root_here : comm.rank());
}

Handle barrier(Comm& comm, Timing timing = {});
Handle broadcast(const Data& data, int root, Comm& comm, Timing timing = {});

Handle gather(const Data& send, const Blocks& receive, int root, Comm& comm, Timing timing = {});
Handle scatter(const Blocks& send, const Data& receive, int root, Comm& comm, Timing timing = {});
Handle all_gather(const Data& send, const Blocks& receive, Comm& comm, Timing timing = {});
Handle all_to_all(const Blocks& send, const Blocks& receive, Comm& comm, Timing timing = {});

Handle reduce(const Data& send, const Data& receive, const Op& op, int root, Comm& comm, Timing timing = {});
Handle all_reduce(const Data& send, const Data& receive, const Op& op, Comm& comm, Timing timing = {});
Handle scan(const Data& send, const Data& receive, const Op& op, Comm& comm, Timing timing = {});
Handle exclusive_scan(const Data& send, const Data& receive, const Op& op, Comm& comm, Timing timing = {});
/// `receive` has this rank's count, and `send` has any: its true count is the sum of all ranks' counts.
/// `counts` is empty if they are all equal.
Handle reduce_scatter(const Data& send, const Data& receive, Numbers counts, const Op& op, Comm& comm,
                      Timing timing = {});

/// These have a block for each of the rank's sources or destinations in the communicator's topology.
Handle gather_from_neighbours(const Data& send, const Blocks& receive, Comm& comm, Timing timing = {});
Handle exchange_with_neighbours(const Blocks& send, const Blocks& receive, Comm& comm, Timing timing = {});

}  // namespace weft::mpi
