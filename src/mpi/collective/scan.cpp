#include "mpi/collective/arguments.hpp"
#include "mpi/collective/call.hpp"
#include "mpi/collective/collectives.hpp"

namespace weft::mpi {
namespace collective {
namespace {

// After the step at `distance`, `sum` covers twice that many ranks up to this one, from `first_rank` on.
Task accumulate(Call& call, Reducer reducer, Data sum, int first_rank) {
  const Team all = call.all();
  const Data earlier = call.scratch_like(sum);
  for (int distance = 1; distance < all.size - first_rank; distance *= 2) {
    const bool has_earlier = all.self - distance >= first_rank;
    if (all.self + distance < all.size) call.send(all, all.self + distance, sum);
    if (has_earlier) call.receive(all, all.self - distance, earlier);
    co_await call.transfers();
    if (has_earlier) call.combine(reducer, earlier, sum, sum);
  }
}

Task scan_inclusively(Call& call, Reducer reducer, Data in, Data out) {
  call.copy_own(in, out);
  co_await accumulate(call, reducer, out, 0);
}

// Every value moves up one rank, and the rest is an inclusive scan without rank 0.
Task scan_exclusively(Call& call, Reducer reducer, Data in, Data out) {
  const Team all = call.all();
  if (all.self + 1 < all.size) {
    const Data sent = in.base == out.base ? call.scratch_like(in) : in;
    call.copy_own(in, sent);
    call.send(all, all.self + 1, sent);
  }
  if (all.self != 0) call.receive(all, all.self - 1, out);
  co_await call.transfers();
  if (all.self != 0) co_await accumulate(call, reducer, out, 1);
}

void run_scan(decltype(scan_inclusively) algorithm, const Data& in, const Data& out, const Op& op,
              Comm& comm) {
  const Reducer reducer(op, *in.type);
  if (in.size() == 0) return;
  Call call(comm);
  call.run(algorithm(call, reducer, in, out));
}

}  // namespace
}  // namespace collective

void scan(const Data& send, const Data& receive, const Op& op, Comm& comm) {
  collective::run_scan(collective::scan_inclusively, *collective::input_of(send, receive), receive, op, comm);
}

void exclusive_scan(const Data& send, const Data& receive, const Op& op, Comm& comm) {
  // Rank 0 gets no result, so it needs no buffer for one.
  const bool only_sends = comm.rank() == 0 && !send.is_absent();
  const Data in = only_sends ? send : *collective::input_of(send, receive);
  collective::run_scan(collective::scan_exclusively, in, receive, op, comm);
}

}  // namespace weft::mpi
