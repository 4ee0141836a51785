#include "mpi/collective/plan.hpp"

#include <algorithm>
#include <unordered_map>

#include "mpi/collective/call.hpp"
#include "mpi/collective/host_memory.hpp"

namespace weft::mpi::collective {
namespace {

constexpr int calls_before_board = 8;
constexpr std::size_t size_worth_a_board = 256 * kib;

}  // namespace

Plan::Plan(const Comm& comm) {
  std::unordered_map<int, int> numbers;
  for (int rank = 0; rank < comm.size(); ++rank) {
    const auto [entry, is_new] = numbers.try_emplace(host_of(comm.group().members()[rank]), leaders_.size());
    if (is_new) leaders_.push_back(rank);
    hosts_.push_back(entry->second);
  }
  hosts_are_runs_ = std::ranges::is_sorted(hosts_);
  own_host_ = hosts_[comm.rank()];
  for (int rank = 0; rank < comm.size(); ++rank) {
    if (hosts_[rank] == own_host_) neighbours_.push_back(rank);
  }
  own_place_ = stand_in_for(comm.rank());
  has_tried_for_board_ = neighbours_.size() == 1 || comm.is_inter();
}

int Plan::stand_in_for(int rank) const noexcept {
  if (hosts_[rank] != own_host_) return 0;
  return static_cast<int>(std::ranges::lower_bound(neighbours_, rank) - neighbours_.begin());
}

Board* Plan::consider_board(Call& call, std::size_t size) {
  if (++calls_without_board_ <= calls_before_board && size < size_worth_a_board) return nullptr;
  has_tried_for_board_ = true;
  std::unique_ptr<Board> board;
  const auto adopt = [&](const Fd& memory) {
    board = Board::map(memory, call.comm(), host());
    return board != nullptr;
  };
  if (share_on_host(call, SharedUse::board, Board::memory_size(host().size), adopt))
    board_ = std::move(board);
  return board_.get();
}

}  // namespace weft::mpi::collective
