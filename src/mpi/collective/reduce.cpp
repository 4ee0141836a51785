#include "mpi/collective/algorithms.hpp"
#include "mpi/collective/arguments.hpp"
#include "mpi/collective/collectives.hpp"
#include "mpi/collective/on_board.hpp"

namespace weft::mpi {
namespace collective {
namespace {

// Below this, a reduction to one root goes by messages, so that the others need not wait for it.
constexpr std::size_t smallest_rooted_on_board = 8 * kib;

Board* board_for(Call& call, const Reducer& reducer, const Data& in) {
  return reducer.kernel() != nullptr && in.type->is_dense() ? call.plan().board(call, in.size()) : nullptr;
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

// `out` is absent on a rank that gets no result.
void reduce_to(int root, Call& call, Board* board, const Reducer& reducer, const Data& in, const Data& out) {
  const Plan& plan = call.plan();
  if (board != nullptr && plan.is_on_one_host()) {
    on_board::reduce(*board, call.entry(), reducer.kernel(), in, out, root);
    return;
  }
  const Data work = out.is_absent() ? call.scratch_like(in) : out;
  const bool has_two_levels = !plan.is_on_one_host() && plan.leaders().size != call.comm().size();
  call.run(has_two_levels && (plan.hosts_are_runs() || reducer.is_commutative())
               ? reduce_by_hosts(call, board, reducer, in, work, root)
               : reduce_in(call, call.all(), reducer, in, work, root));
}

}  // namespace
}  // namespace collective

void reduce(const Data& send, const Data& receive, const Op& op, int root, Comm& comm) {
  using namespace collective;
  check_root(root, comm);
  const bool is_root = comm.rank() == root;
  if (!is_root) check_present(send, "sendbuf");
  const Data& in = is_root ? *input_of(send, receive) : send;
  const Reducer reducer(op, *in.type);
  if (in.size() == 0) return;
  Call call(comm);
  Board* board = in.size() >= smallest_rooted_on_board ? board_for(call, reducer, in) : nullptr;
  reduce_to(root, call, board, reducer, in, is_root ? receive : Data{});
}

void all_reduce(const Data& send, const Data& receive, const Op& op, Comm& comm) {
  using namespace collective;
  const Data& in = *input_of(send, receive);
  const Reducer reducer(op, *in.type);
  if (in.size() == 0) return;
  Call call(comm);
  reduce_to(everyone, call, board_for(call, reducer, in), reducer, in, receive);
}

}  // namespace weft::mpi
