#include "mpi/collective/call.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "mpi/common/immortal.hpp"

namespace weft::mpi::collective {

// Guarded by the engine. It is never freed, since the helper thread may still run while the process exits.
template <class Operation>
Pool<Call::Transfer<Operation>>& Call::pool() {
  static constinit Immortal<Pool<Transfer<Operation>>> pool;
  return pool.value;
}

void Call::run(const Task& task) {
  for (suspended_ = task.coroutine(); suspended_;) {
    std::exchange(suspended_, nullptr).resume();
    if (!suspended_) cancel_transfers();  // There are some only if the algorithm has raised.
    engine().wait(entry_, [&] { return reap(); });
  }
  task.await_resume();
  if (const std::optional<Truncation> truncation = std::exchange(truncation_, std::nullopt)) {
    raise(ErrorClass::truncate,
          fmt::format("rank {} sends {} bytes, but this rank's count and datatype give room for {}",
                      truncation->from, truncation->size, truncation->room));
  }
}

// Collectives come in the same order on every rank, and so do their messages: they need no tag.
fabric::Envelope Call::envelope_from(int rank) const noexcept {
  return {static_cast<std::uint64_t>(comm_.context()) + 1, 0, rank};
}

void Call::send(const Team& team, int to, const fabric::Buffer& data) {
  const fabric::PeerId peer = comm_.peers()[team.rank_of(to)];
  const fabric::Envelope envelope = envelope_from(comm_.rank());
  if (engine().try_send(peer, envelope, data, fabric::Delivery::now)) return;
  auto& send = *pool<fabric::Send>().make();
  send.envelope = envelope;
  send.data = data;
  send.peer = peer;
  sends_.push_back(send);
  engine().post(send, fabric::Delivery::now);
}

void Call::receive(const Team& team, int from, const fabric::Buffer& data) {
  const fabric::Envelope envelope = envelope_from(team.rank_of(from));
  auto& receive = *pool<fabric::Receive>().make();
  receive.pattern = {envelope.context, envelope.tag, 0, envelope.source};
  receive.data = data;
  receive.depends_on = fabric::every_peer;  // The sender may be waiting for the one that died.
  receives_.push_back(receive);
  engine().post(receive);
}

void Call::copy_own(const Data& from, const Data& to) {
  fabric::Buffer source = from.buffer();
  if (source.size > to.size()) {
    note_truncation(comm_.rank(), source.size, to.size());
    source.size = to.size();
  }
  // Naming one's own block instead of MPI_IN_PLACE is common, and harmless.
  if (from.base != to.base || from.type != to.type) copy(source, to.buffer());
}

template <class Operation>
bool Call::reap(Transfers<Operation>& transfers) noexcept {
  while (!transfers.empty() && transfers.front()->is_done()) {
    auto& transfer = *transfers.pop_front();
    fabric::PeerId peer{};
    if constexpr (std::is_same_v<Operation, fabric::Send>) {
      peer = transfer.peer;
    } else if (transfer.outcome == Errc::truncated) {
      note_truncation(transfer.pattern.source, transfer.message.size, transfer.data.size);
    } else if (transfer.outcome != Errc::cancelled) {
      peer = transfer.message.peer;
    }
    const Errc outcome = transfer.outcome;
    pool<Operation>().recycle(&transfer);
    if (outcome != Errc::ok && outcome != Errc::truncated && outcome != Errc::cancelled && !ended_) {
      ended_ = peer;
      cancel_transfers();
    }
  }
  return transfers.empty();
}

bool Call::reap() noexcept {
  reap(receives_);
  // A live peer that has given up will never take what we offer.
  if (!reap(sends_) && !ended_ && engine().ended_among(fabric::every_peer) != fabric::no_peer) {
    ended_ = engine().ended_among(fabric::every_peer);
    cancel_transfers();
    reap(sends_);
  }
  return reap(receives_) && sends_.empty();
}

void Call::cancel_transfers() noexcept {
  for (auto* send = sends_.front(); send != nullptr; send = send->call_hook.next) engine().cancel(*send);
  for (auto* receive = receives_.front(); receive != nullptr; receive = receive->call_hook.next) {
    engine().cancel(*receive);
  }
}

void Call::note_truncation(int from, std::size_t size, std::size_t room) noexcept {
  if (!truncation_) truncation_ = {from, size, room};
}

Data Call::scratch(std::size_t size) {
  if (size > small_scratch_.size() - small_scratch_used_) {
    return Data::of_bytes(
        large_scratch_.emplace_back(std::make_unique_for_overwrite<std::byte[]>(size)).get(), size);
  }
  constexpr std::size_t alignment = alignof(std::max_align_t);
  const std::size_t start = std::exchange(
      small_scratch_used_, small_scratch_used_ + (size + alignment - 1) / alignment * alignment);
  return Data::of_bytes(small_scratch_.data() + start, size);
}

Data Call::scratch_like(const Data& model) {
  const Datatype& type = *model.type;
  // A program's operator may read and write whole structures, padding and all, and expects them aligned.
  constexpr Aint alignment = alignof(std::max_align_t);
  const Aint to_last = std::max<Count>(model.count - 1, 0) * type.extent();
  const Aint low = (type.true_lower_bound() + std::min<Aint>(to_last, 0)) & -alignment;
  const Aint high =
      type.true_lower_bound() + std::max(type.true_extent(), type.extent()) + std::max<Aint>(to_last, 0);
  return {scratch(high - low).base - low, model.count, &type};
}

void Call::combine(const Reducer& reducer, const Data& left, const Data& right, const Data& out) {
  if (const Kernel kernel = reducer.kernel()) {
    kernel(left.base, right.base, out.base, out.count);
    return;
  }
  const Data& target = out.base == left.base ? right : out;
  if (target.base != right.base) copy(right.buffer(), target.buffer());
  entry_.outside([&] { reducer.combine(left.base, target.base, out.count); });
  if (target.base != out.base) copy(target.buffer(), out.buffer());
}

}  // namespace weft::mpi::collective
