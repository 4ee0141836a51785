#include "mpi/collective/algorithms.hpp"
#include "mpi/collective/arguments.hpp"
#include "mpi/collective/collectives.hpp"

namespace weft::mpi {
namespace collective {
namespace {

// Up to this many bytes in all, a few steps on everything beat a message to every rank.
constexpr std::size_t most_reduced_whole = 16 * kib;

Task reduce_whole_and_pick(Call& call, Reducer reducer, Data in, Count own_first, Data out) {
  const Data whole = call.scratch_like(in);
  co_await reduce_in(call, call.all(), reducer, in, whole, everyone);
  copy(whole.slice(own_first, out.count).buffer(), out.buffer());
}

Task collect_and_reduce(Call& call, Reducer reducer, Data in, Numbers counts, Data out) {
  const Team all = call.all();
  const Data collected = call.scratch_like(out.slice(0, out.count * all.size));
  const auto from = [&](int rank) { return collected.slice(rank * out.count, out.count); };
  Count first = 0;
  for (int rank = 0; rank < all.size; ++rank) {
    const Data block = in.slice(first, counts.empty() ? out.count : counts[rank]);
    first += block.count;
    if (rank == all.self) {
      call.copy_own(block, from(rank));
      continue;
    }
    if (block.count != 0) call.send(all, rank, block);
    if (out.count != 0) call.receive(all, rank, from(rank));
  }
  co_await call.transfers();
  if (out.count == 0) co_return;

  // A subtree's result replaces the value of its last member.
  const Bracket bracket(all.size);
  const auto last_at = [&](int seat) { return from(bracket.first_at(seat + 1) - 1); };
  for (int seat = 0; seat < bracket.pairs; ++seat)
    call.combine(reducer, from(2 * seat), last_at(seat), last_at(seat));
  for (int width = 1; width < bracket.seats; width *= 2) {
    for (int seat = 2 * width - 1; seat < bracket.seats; seat += 2 * width) {
      call.combine(reducer, last_at(seat - width), last_at(seat),
                   2 * width == bracket.seats ? out : last_at(seat));
    }
  }
}

}  // namespace
}  // namespace collective

void reduce_scatter(const Data& send, const Data& receive, Numbers counts, const Op& op, Comm& comm) {
  using namespace collective;
  Data in = *input_of(send, receive);
  const Reducer reducer(op, *in.type);
  Count own_first = 0;
  in.count = 0;
  for (int rank = 0; rank < comm.size(); ++rank) {
    if (rank == comm.rank()) own_first = in.count;
    in.count += counts.empty() ? receive.count : counts[rank];
  }
  if (in.size() == 0) return;
  Call call(comm);
  call.run(in.size() <= most_reduced_whole || comm.size() == 1
               ? reduce_whole_and_pick(call, reducer, in, own_first, receive)
               : collect_and_reduce(call, reducer, in, counts, receive));
}

}  // namespace weft::mpi
