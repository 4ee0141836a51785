#include "mpi/collective/arguments.hpp"
#include "mpi/collective/background.hpp"
#include "mpi/collective/on_board.hpp"

namespace weft::mpi {
namespace collective {
namespace {

constexpr int most_peers_at_once = 32;

// Empty blocks are not sent, so that a sparse exchange connects only those who have something to say.
Task exchange_directly(Call& call, Blocks send, Blocks receive) {
  const Team peers = call.peers();
  // Two groups of unlike sizes take their steps round a ring that fits the larger.
  const Team ring{std::max(peers.size, call.comm().size()), call.comm().rank()};
  for (int first = peers.includes_us() ? 1 : 0; first < ring.size; first += most_peers_at_once) {
    const int end = std::min(first + most_peers_at_once, ring.size);
    for (int step = first; step < end; ++step) {
      const int to = ring.after(step);
      if (to < peers.size && send[to].size() != 0) call.send(peers, to, send[to]);
    }
    for (int step = first; step < end; ++step) {
      const int from = ring.after(-step);
      if (from < peers.size && receive[from].size() != 0) call.receive(peers, from, receive[from]);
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

Task choose_exchange(Call& call, const Blocks& send, const Blocks& receive) {
  const std::size_t size = (send.is_absent() ? receive : send)[0].size();
  const bool suits_board = call.plan().is_on_one_host() && receive.are_equal();
  // With messages, this would connect every pair, which costs far more than setting up a board.
  Board* board = suits_board ? call.board(call.comm().size() > 4 ? SIZE_MAX : size) : nullptr;
  const int self = call.comm().rank();
  if (!send.is_absent()) call.copy_own(send[self], receive[self]);
  if (board == nullptr)
    return send.is_absent() ? swap_in_place(call, receive) : exchange_directly(call, send, receive);
  on_board::all_to_all(*board, call.entry(), send.is_absent() ? receive : send, receive);
  return {};
}

}  // namespace
}  // namespace collective

Handle all_to_all(const Blocks& send, const Blocks& receive, Comm& comm, Timing timing) {
  using namespace collective;
  check_present_if_inter(send, "sendbuf", comm);
  check_present(receive, "recvbuf");
  if (comm.is_inter()) return perform<exchange_directly>(timing, comm, send, receive);
  if (receive.are_empty() && send.are_empty()) return sit_out(timing, comm);
  if (!send.is_absent() && receive.are_equal())
    std::ignore = input_of(send[comm.rank()], receive[comm.rank()]);
  return perform<choose_exchange>(timing, comm, send, receive);
}

}  // namespace weft::mpi
