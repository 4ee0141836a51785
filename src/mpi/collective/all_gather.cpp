#include "mpi/collective/algorithms.hpp"
#include "mpi/collective/arguments.hpp"
#include "mpi/collective/background.hpp"
#include "mpi/collective/on_board.hpp"

namespace weft::mpi {
namespace collective {
namespace {

// From this average block on, a ring's many steps cost less than the copies that doubling needs.
constexpr std::size_t smallest_ring_block = 16 * kib;

// Takes the blocks of the team's other members, in ring order, from bytes that lie end to end.
void unpack(const std::byte* next, const Blocks& blocks, const Team& team) {
  for (int step = 1; step <= team.size && team.after(step) != team.self; ++step) {
    const fabric::Buffer block = blocks[team.after(step)].buffer();
    block.write(0, {next, block.size});
    next += block.size;
  }
}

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
  unpack(packed.base + own.size(), blocks, all);
}

Task gather_round_ring(Call& call, Blocks blocks) {
  const Team all = call.all();
  for (int step = 0; step < all.size - 1; ++step) {
    call.send(all, all.after(1), blocks[all.after(-step)]);
    call.receive(all, all.after(-1), blocks[all.after(-step - 1)]);
    co_await call.transfers();
  }
}

// Each group's first rank collects the other's blocks, and passes them on.
Task gather_across(Call& call, Data send, Blocks blocks, std::size_t total) {
  const Team remote = call.peers();
  const Data packed = call.scratch(total);
  call.send(remote, 0, send);
  Count start = 0;
  for (int from = 0; from < remote.size && call.all().self == 0; ++from) {
    const Data room = packed.slice(start, static_cast<Count>(blocks[from].size()));
    call.receive(remote, from, room);
    start += room.count;
  }
  co_await call.transfers();
  co_await broadcast_in_group(call, packed, 0);
  unpack(packed.base, blocks, remote);
}

Task choose_gathering(Call& call, const Data& send, const Blocks& receive) {
  std::size_t total = 0;
  std::size_t longest = 0;
  for (int rank = 0, ranks = call.peers().size; rank < ranks; ++rank) {
    total += receive[rank].size();
    longest = std::max(longest, receive[rank].size());
  }
  if (call.comm().is_inter()) return gather_across(call, send, receive, total);
  Board* board = call.plan().is_on_one_host() ? call.board(total) : nullptr;
  const Team all = call.all();
  const Data place = receive[all.self];
  // On the board, one pass over our data serves for both of its copies.
  const bool copies_later = board != nullptr && !send.is_absent() && send.size() == place.size() &&
                            send.buffer().is_contiguous() && place.buffer().is_contiguous();
  if (!send.is_absent() && !copies_later) call.copy_own(send, place);
  if (board != nullptr) {
    on_board::all_gather(*board, call.entry(), (copies_later ? send : place).buffer(), receive, longest);
    return {};
  }
  return all.size <= 3 || total / all.size >= smallest_ring_block
             ? gather_round_ring(call, receive)
             : gather_by_doubling(call, place, receive, total);
}

}  // namespace
}  // namespace collective

Handle all_gather(const Data& send, const Blocks& receive, Comm& comm, Timing timing) {
  using namespace collective;
  check_present_if_inter(send, "sendbuf", comm);
  check_present(receive, "recvbuf");
  if (!comm.is_inter() && receive.are_empty() && (send.is_absent() || send.size() == 0))
    return sit_out(timing, comm);
  return perform<choose_gathering>(timing, comm, send, receive);
}

}  // namespace weft::mpi
