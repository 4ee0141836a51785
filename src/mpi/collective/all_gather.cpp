#include "mpi/collective/arguments.hpp"
#include "mpi/collective/call.hpp"
#include "mpi/collective/collectives.hpp"
#include "mpi/collective/on_board.hpp"

namespace weft::mpi {
namespace collective {
namespace {

// From this average block on, a ring's many steps cost less than the copies that doubling needs.
constexpr std::size_t smallest_ring_block = 16 * kib;

// Bruck's algorithm: the blocks are packed in ring order from our own on, and each step doubles the run.
Task gather_by_doubling(Call& call, Data own, Blocks blocks, std::size_t total) {
  const Team all = call.all();
  const Data packed = call.scratch(total);
  const auto size_of_first = [&](int count) {
    if (blocks.are_equal()) return static_cast<Count>(count * own.size());
    Count size = 0;
    for (int step = 0; step < count; ++step) size += static_cast<Count>(blocks[all.after(step)].size());
    return size;
  };
  copy(own.buffer(), packed.buffer());
  for (int held = 1; held < all.size; held *= 2) {
    const int moved = std::min(held, all.size - held);
    const Count end = size_of_first(held);
    call.send(all, all.after(-held), packed.slice(0, size_of_first(moved)));
    call.receive(all, all.after(held), packed.slice(end, size_of_first(held + moved) - end));
    co_await call.transfers();
  }
  const std::byte* next = packed.base + own.size();
  for (int step = 1; step < all.size; ++step) {
    const fabric::Buffer block = blocks[all.after(step)].buffer();
    block.write(0, {next, block.size});
    next += block.size;
  }
}

Task gather_round_ring(Call& call, Blocks blocks) {
  const Team all = call.all();
  for (int step = 0; step < all.size - 1; ++step) {
    call.send(all, all.after(1), blocks[all.after(-step)]);
    call.receive(all, all.after(-1), blocks[all.after(-step - 1)]);
    co_await call.transfers();
  }
}

Task gather_to_all(Call& call, Board* board, Data send, Blocks blocks, std::size_t total,
                   std::size_t longest) {
  const Team all = call.all();
  if (!send.is_absent()) call.copy_own(send, blocks[all.self]);
  if (board != nullptr) {
    on_board::all_gather(*board, call.entry(), blocks, longest);
  } else if (all.size <= 3 || total / all.size >= smallest_ring_block) {
    co_await gather_round_ring(call, blocks);
  } else {
    co_await gather_by_doubling(call, blocks[all.self], blocks, total);
  }
}

}  // namespace
}  // namespace collective

void all_gather(const Data& send, const Blocks& receive, Comm& comm) {
  using namespace collective;
  check_present(receive, "recvbuf");
  std::size_t total = 0;
  std::size_t longest = 0;
  for (int rank = 0; rank < comm.size(); ++rank) {
    total += receive[rank].size();
    longest = std::max(longest, receive[rank].size());
  }
  Call call(comm);
  Board* board = call.plan().is_on_one_host() ? call.plan().board(call, total) : nullptr;
  call.run(gather_to_all(call, board, send, receive, total, longest));
}

}  // namespace weft::mpi
