#pragma once

#include "mpi/collective/blocks.hpp"
#include "mpi/collective/board.hpp"
#include "mpi/reduction/op.hpp"

// The collectives of one host, through its board. Roots and blocks are numbered by member.
namespace weft::mpi::collective::on_board {

/// The root's part, and the others'. They take what fits, and learn the size of the whole.
void broadcast(Board& board, fabric::Entry& entry, const fabric::Buffer& data);
[[nodiscard]] std::size_t hear_broadcast(Board& board, fabric::Entry& entry, const fabric::Buffer& data,
                                         int root);

/// `own` is our block of `blocks`, or contiguous data that fits there. `longest` is the size of the largest.
void all_gather(Board& board, fabric::Entry& entry, const fabric::Buffer& own, const Blocks& blocks,
                std::size_t longest);

/// The blocks are equal. `send` may be `receive`.
void all_to_all(Board& board, fabric::Entry& entry, const Blocks& send, const Blocks& receive);

/// The type is dense. `out` matters only at the root, which may be `everyone`, and may be `in`.
void reduce(Board& board, fabric::Entry& entry, Kernel kernel, const Data& in, const Data& out, int root);

}  // namespace weft::mpi::collective::on_board
