#include "mpi/collective/arguments.hpp"
#include "mpi/collective/background.hpp"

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

template <auto algorithm>
Handle run_scan(const Data& in, const Data& out, const Op& op, Comm& comm, Timing timing) {
  check_intra(comm);
  const Reducer reducer(op, *in.type);
  return in.size() == 0 ? sit_out(timing, comm) : perform<algorithm>(timing, comm, reducer, in, out);
}

}  // namespace
}  // namespace collective

Handle scan(const Data& send, const Data& receive, const Op& op, Comm& comm, Timing timing) {
  using namespace collective;
  return run_scan<scan_inclusively>(*input_of(send, receive), receive, op, comm, timing);
}

Handle exclusive_scan(const Data& send, const Data& receive, const Op& op, Comm& comm, Timing timing) {
  using namespace collective;
  // Rank 0 gets no result, so it needs no buffer for one.
  const bool only_sends = comm.rank() == 0 && !send.is_absent();
  return run_scan<scan_exclusively>(only_sends ? send : *input_of(send, receive), receive, op, comm, timing);
}

}  // namespace weft::mpi
