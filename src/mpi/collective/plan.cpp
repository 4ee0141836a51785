#include "mpi/collective/plan.hpp"

#include <algorithm>
#include <unordered_map>

#include "mpi/collective/call.hpp"

namespace weft::mpi::collective {
namespace {

constexpr int calls_before_board = 8;
constexpr std::size_t size_worth_a_board = 256 * kib;

// Each flag says whether all is well so far. The last one tells every member the same.
Task hand_out(Call& call, Team host, std::unique_ptr<Board>& board) {
  const auto name = static_cast<std::uint64_t>(call.comm().context());
  const auto peer_of = [&](int member) { return call.comm().peers()[host.rank_of(member)]; };
  const Data flags = call.scratch(host.size);
  const Data own_flag = flags.slice(0, 1);
  const auto adopt = [&](const Fd& memory) {
    board = Board::map(memory, call.comm(), host);
    return std::byte{board != nullptr};
  };

  if (host.self == 0) {
    const Fd memory = Board::create_memory(host.size);
    flags.base[0] = adopt(memory);
    for (int member = 1; member < host.size; ++member) {
      flags.base[member] =
          std::byte{board && engine().share_memory(call.entry(), peer_of(member), name, memory)};
      call.send(host, member, flags.slice(member, 1));
    }
    co_await call.transfers();
    for (int member = 1; member < host.size; ++member) call.receive(host, member, flags.slice(member, 1));
    co_await call.transfers();
    flags.base[0] = *std::min_element(flags.base, flags.base + host.size);
    for (int member = 1; member < host.size; ++member) call.send(host, member, own_flag);
  } else {
    call.receive(host, 0, own_flag);
    co_await call.transfers();
    if (flags.base[0] != std::byte{0}) {
      std::optional<Fd> memory;
      engine().wait(call.entry(), [&] {
        if (!memory) memory = engine().take_shared_memory(peer_of(0), name);
        return memory || engine().ended_among(peer_of(0)) != fabric::no_peer;
      });
      flags.base[0] = memory ? adopt(*memory) : std::byte{0};
    }
    call.send(host, 0, own_flag);
    co_await call.transfers();
    call.receive(host, 0, own_flag);
  }
  co_await call.transfers();
  if (flags.base[0] == std::byte{0}) board.reset();
}

}  // namespace

Plan::Plan(const Comm& comm) {
  std::unordered_map<int, int> numbers;
  for (int rank = 0; rank < comm.size(); ++rank) {
    const auto [entry, is_new] = numbers.try_emplace(host_of(comm.peers()[rank]), leaders_.size());
    if (is_new) leaders_.push_back(rank);
    hosts_.push_back(entry->second);
  }
  hosts_are_runs_ = std::ranges::is_sorted(hosts_);
  own_host_ = hosts_[comm.rank()];
  for (int rank = 0; rank < comm.size(); ++rank) {
    if (hosts_[rank] == own_host_) neighbours_.push_back(rank);
  }
  own_place_ = stand_in_for(comm.rank());
  has_tried_for_board_ = neighbours_.size() == 1;
}

int Plan::stand_in_for(int rank) const noexcept {
  if (hosts_[rank] != own_host_) return 0;
  return static_cast<int>(std::ranges::lower_bound(neighbours_, rank) - neighbours_.begin());
}

Board* Plan::consider_board(Call& call, std::size_t size) {
  if (++calls_without_board_ <= calls_before_board && size < size_worth_a_board) return nullptr;
  has_tried_for_board_ = true;
  std::unique_ptr<Board> board;
  call.run(hand_out(call, host(), board));
  board_ = std::move(board);
  return board_.get();
}

}  // namespace weft::mpi::collective
