#include "mpi/collective/algorithms.hpp"
#include "mpi/collective/arguments.hpp"
#include "mpi/collective/background.hpp"
#include "mpi/collective/on_board.hpp"

namespace weft::mpi {
namespace collective {
namespace {

// Below this, a reduction to one root goes by messages, so that the others need not wait for it.
constexpr std::size_t smallest_rooted_on_board = 8 * kib;

Board* board_for(Call& call, const Reducer& reducer, const Data& in, int root) {
  const bool pays = root == everyone || in.size() >= smallest_rooted_on_board;
  return pays && reducer.kernel() != nullptr && in.type->is_dense() ? call.board(in.size()) : nullptr;
}

Task reduce_by_hosts(Call& call, Board* board, Reducer reducer, Data in, Data out, int root) {
  const Plan& plan = call.plan();
  const Team host = plan.host();
  if (board != nullptr) {
    on_board::reduce(*board, call.entry(), reducer.kernel(), in, out, 0);
  } else {
    co_await reduce_in(call, host, reducer, in, out, 0);
  }
  if (host.self == 0) {
    const int root_leader = root == everyone ? everyone : plan.leader_for(root);
    co_await reduce_in(call, plan.leaders(), reducer, out, out, root_leader);
  }
  if (root == everyone) {
    co_await broadcast_on_host(call, board, out.buffer(), 0);
  } else if (const int local_root = plan.stand_in_for(root); local_root != 0) {
    if (host.self == 0) call.send(host, local_root, out);
    if (host.self == local_root) call.receive(host, 0, out);
    co_await call.transfers();
  }
}

// `data` is the result at the root, and the input in the other group.
Task reduce_to_other_group(Call& call, Reducer reducer, Data data, int root) {
  if (root == root_here) {
    call.receive(call.peers(), 0, data);
  } else {
    const Data result = call.scratch_like(data);
    co_await reduce_in_group(call, reducer, data, result, 0);
    if (call.all().self == 0) call.send(call.peers(), root, result);
  }
  co_await call.transfers();
}

Task reduce_to_both_groups(Call& call, Reducer reducer, Data in, Data out) {
  co_await reduce_across(call, reducer, in, out);
  co_await broadcast_in_group(call, out, 0);
}

}  // namespace

Task reduce_in_group(Call& call, const Reducer& reducer, const Data& in, const Data& out, int root) {
  const Plan& plan = call.plan();
  Board* board = board_for(call, reducer, in, root);
  if (board != nullptr && plan.is_on_one_host()) {
    on_board::reduce(*board, call.entry(), reducer.kernel(), in, out, root);
    return {};
  }
  const Data work = out.is_absent() ? call.scratch_like(in) : out;
  const bool has_two_levels = !plan.is_on_one_host() && plan.leaders().size != call.comm().size();
  return has_two_levels && (plan.hosts_are_runs() || reducer.is_commutative())
             ? reduce_by_hosts(call, board, reducer, in, work, root)
             : reduce_in(call, call.all(), reducer, in, work, root);
}

Task reduce_across(Call& call, Reducer reducer, Data in, Data out) {
  const Data ours = call.scratch_like(in);
  co_await reduce_in_group(call, reducer, in, ours, 0);
  if (call.all().self != 0) co_return;
  call.send(call.peers(), 0, ours);
  call.receive(call.peers(), 0, out);
  co_await call.transfers();
}

}  // namespace collective

Handle reduce(const Data& send, const Data& receive, const Op& op, int root, Comm& comm, Timing timing) {
  using namespace collective;
  check_root(root, comm);
  if (root == proc_null) return sit_out(timing, comm);
  const bool gets_result = is_root(root, comm);
  if (!gets_result) check_present(send, "sendbuf");
  const Data& in = gets_result ? *input_of(send, receive) : send;
  const Reducer reducer(op, *in.type);
  if (in.size() == 0) return sit_out(timing, comm);
  if (comm.is_inter())
    return perform<reduce_to_other_group>(timing, comm, reducer, gets_result ? receive : send, root);
  return perform<reduce_in_group>(timing, comm, reducer, in, gets_result ? receive : Data{}, root);
}

Handle all_reduce(const Data& send, const Data& receive, const Op& op, Comm& comm, Timing timing) {
  using namespace collective;
  check_present_if_inter(send, "sendbuf", comm);
  const Data& in = *input_of(send, receive);
  const Reducer reducer(op, *in.type);
  if (in.size() == 0) return sit_out(timing, comm);
  return comm.is_inter() ? perform<reduce_to_both_groups>(timing, comm, reducer, in, receive)
                         : perform<reduce_in_group>(timing, comm, reducer, in, receive, everyone);
}

}  // namespace weft::mpi
