#include "mpi/collective/algorithms.hpp"
#include "mpi/collective/collectives.hpp"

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

Task barrier_by_hosts(Call& call, Board* board) {
  const Plan& plan = call.plan();
  if (board != nullptr) {
    board->meet(call.entry(), 0);
  } else {
    co_await report_to_leader(call, plan.host());
  }
  if (plan.leaders().includes_us()) co_await disseminate(call, plan.leaders());
  if (board != nullptr) {
    board->meet(call.entry(), 0);
  } else {
    co_await broadcast_in(call, plan.host(), nothing, 0);
  }
}

}  // namespace
}  // namespace collective

void barrier(Comm& comm) {
  collective::Call call(comm);
  collective::Board* board = call.plan().board(call, 0);
  if (board != nullptr && call.plan().is_on_one_host()) {
    board->meet(call.entry(), 0);
  } else {
    call.run(collective::barrier_by_hosts(call, board));
  }
}

}  // namespace weft::mpi
