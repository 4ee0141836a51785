#include "mpi/collective/algorithms.hpp"
#include "mpi/collective/background.hpp"

namespace weft::mpi {
namespace collective {
namespace {

constexpr fabric::Buffer nothing{};

// Up the tree that a broadcast comes down, so that a host needs only one connection for each rank.
Task report_to_leader(Call& call, Team host) {
  int distance = 1;
  for (; distance < host.size && (host.self & distance) == 0; distance *= 2) {
    if (host.self + distance < host.size) call.receive(host, host.self + distance, nothing);
  }
  co_await call.transfers();
  if (host.self != 0) call.send(host, host.self - distance, nothing);
  co_await call.transfers();
}

Task disseminate(Call& call, Team team) {
  for (int distance = 1; distance < team.size; distance *= 2) {
    call.send(team, team.after(distance), nothing);
    call.receive(team, team.after(-distance), nothing);
    co_await call.transfers();
  }
}

// Every host's leader knows that its own group is here, but only the first can know it of the other.
Task hear_from_other_group(Call& call) {
  const Team leaders = call.plan().leaders();
  if (leaders.self == 0) {
    call.send(call.peers(), 0, nothing);
    call.receive(call.peers(), 0, nothing);
    co_await call.transfers();
  }
  if (leaders.includes_us()) co_await broadcast_in(call, leaders, nothing, 0);
}

Task barrier_by_hosts(Call& call, Board* board) {
  const Plan& plan = call.plan();
  if (board != nullptr) {
    board->meet(call.entry(), 0);
  } else {
    co_await report_to_leader(call, plan.host());
  }
  if (plan.leaders().includes_us()) co_await disseminate(call, plan.leaders());
  if (call.comm().is_inter()) co_await hear_from_other_group(call);
  if (board != nullptr) {
    board->meet(call.entry(), 0);
  } else {
    co_await broadcast_in(call, plan.host(), nothing, 0);
  }
}

Task meet_everybody(Call& call) {
  Board* board = call.board(0);
  if (board == nullptr || !call.plan().is_on_one_host()) return barrier_by_hosts(call, board);
  board->meet(call.entry(), 0);
  return {};
}

}  // namespace
}  // namespace collective

Handle barrier(Comm& comm, Timing timing) {
  return collective::perform<collective::meet_everybody>(timing, comm);
}

}  // namespace weft::mpi
