#include "mpi/collective/algorithms.hpp"
#include "mpi/collective/arguments.hpp"
#include "mpi/collective/background.hpp"

namespace weft::mpi {
namespace collective {
namespace {

// Up to this many bytes in all, a few steps on everything beat a message to every rank.
constexpr std::size_t most_reduced_whole = 16 * kib;

// Where a rank's share starts. `own` is this rank's.
Count start_of(int rank, Numbers counts, const Data& own) noexcept {
  if (counts.empty()) return rank * own.count;
  Count start = 0;
  for (int earlier = 0; earlier < rank; ++earlier) start += counts[earlier];
  return start;
}

Task reduce_whole_and_pick(Call& call, Reducer reducer, Data in, Numbers counts, Data out) {
  const Data whole = call.scratch_like(in);
  co_await reduce_in(call, call.all(), reducer, in, whole, everyone);
  copy(whole.slice(start_of(call.all().self, counts, out), out.count).buffer(), out.buffer());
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

Task reduce_across_and_deal(Call& call, Reducer reducer, Data in, Numbers counts, Data out) {
  const Team all = call.all();
  const Data whole = all.self == 0 ? call.scratch_like(in) : Data{};
  co_await reduce_across(call, reducer, in, whole);
  if (all.self == 0) {
    call.copy_own(whole.slice(0, out.count), out);
    Count start = out.count;
    for (int rank = 1; rank < all.size; ++rank) {
      const Data share = whole.slice(start, counts.empty() ? out.count : counts[rank]);
      call.send(all, rank, share);
      start += share.count;
    }
  } else {
    call.receive(all, 0, out);
  }
  co_await call.transfers();
}

Task choose_scattering(Call& call, const Reducer& reducer, const Data& in, Numbers counts, const Data& out) {
  if (call.comm().is_inter()) return reduce_across_and_deal(call, reducer, in, counts, out);
  return in.size() <= most_reduced_whole || call.comm().size() == 1
             ? reduce_whole_and_pick(call, reducer, in, counts, out)
             : collect_and_reduce(call, reducer, in, counts, out);
}

}  // namespace
}  // namespace collective

Handle reduce_scatter(const Data& send, const Data& receive, Numbers counts, const Op& op, Comm& comm,
                      Timing timing) {
  using namespace collective;
  check_present_if_inter(send, "sendbuf", comm);
  Data in = *input_of(send, receive);
  const Reducer reducer(op, *in.type);
  in.count = start_of(comm.size(), counts, receive);
  if (in.size() == 0) return sit_out(timing, comm);
  return perform<choose_scattering>(timing, comm, reducer, in, counts, receive);
}

}  // namespace weft::mpi
