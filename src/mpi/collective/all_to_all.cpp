#include "mpi/collective/arguments.hpp"
#include "mpi/collective/call.hpp"
#include "mpi/collective/collectives.hpp"
#include "mpi/collective/on_board.hpp"

namespace weft::mpi {
namespace collective {
namespace {

// Above this, one copy straight from the sender's memory beats two through the board.
constexpr std::size_t largest_block_on_board = 32 * kib;
constexpr int most_peers_at_once = 32;

// Empty blocks are not sent, so that a sparse exchange connects only those who have something to say.
Task exchange_directly(Call& call, Blocks send, Blocks receive) {
  const Team all = call.all();
  for (int first = 1; first < all.size; first += most_peers_at_once) {
    const int end = std::min(first + most_peers_at_once, all.size);
    for (int step = first; step < end; ++step) {
      const int to = all.after(step);
      if (send[to].size() != 0) call.send(all, to, send[to]);
    }
    for (int step = first; step < end; ++step) {
      const int from = all.after(-step);
      if (receive[from].size() != 0) call.receive(all, from, receive[from]);
    }
    co_await call.transfers();
  }
}

// In each step the ranks pair up and swap, so one block of scratch is enough.
Task swap_in_place(Call& call, Blocks blocks) {
  const Team all = call.all();
  std::size_t longest = 0;
  for (int rank = 0; rank < all.size; ++rank) longest = std::max(longest, blocks[rank].size());
  const Data spare = call.scratch(longest);
  for (int step = 0; step < all.size; ++step) {
    const int partner = (step - all.self + all.size) % all.size;
    const Data block = blocks[partner];
    if (partner == all.self || block.size() == 0) continue;
    copy(block.buffer(), spare.buffer());
    call.send(all, partner, spare.slice(0, static_cast<Count>(block.size())));
    call.receive(all, partner, block);
    co_await call.transfers();
  }
}

Task exchange(Call& call, Board* board, Blocks send, Blocks receive) {
  const int self = call.comm().rank();
  if (!send.is_absent()) call.copy_own(send[self], receive[self]);
  if (board != nullptr) {
    on_board::all_to_all(*board, call.entry(), send.is_absent() ? receive : send, receive);
  } else if (send.is_absent()) {
    co_await swap_in_place(call, receive);
  } else {
    co_await exchange_directly(call, send, receive);
  }
}

}  // namespace
}  // namespace collective

void all_to_all(const Blocks& send, const Blocks& receive, Comm& comm) {
  using namespace collective;
  check_present(receive, "recvbuf");
  const Data own = receive[comm.rank()];
  if (!send.is_absent() && receive.are_equal()) std::ignore = input_of(send[comm.rank()], own);
  Call call(comm);
  const bool suits_board =
      call.plan().is_on_one_host() && receive.are_equal() && own.size() <= largest_block_on_board;
  // With messages, this would connect every pair, which costs far more than setting up a board.
  Board* board = suits_board ? call.plan().board(call, comm.size() > 4 ? SIZE_MAX : own.size()) : nullptr;
  call.run(exchange(call, board, send, receive));
}

}  // namespace weft::mpi
