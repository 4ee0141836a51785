#include "mpi/collective/call.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "mpi/common/immortal.hpp"
#include "mpi/recovery/obstacle.hpp"

namespace weft::mpi::collective {

// Guarded by the engine. It is never freed, since the helper thread may still run while the process exits.
template <class Operation>
Pool<Call::Transfer<Operation>>& Call::pool() {
  static constinit Immortal<Pool<Transfer<Operation>>> pool;
  return pool.value;
}

template <class Operation>
Call::Transfers<Operation>& Call::list() noexcept {
  if constexpr (std::is_same_v<Operation, fabric::Send>) {
    return sends_;
  } else {
    return receives_;
  }
}

void Call::wait_for(const Task& task) {
  struct Reaped {
    bool operator()() const { return call.reap(); }
    void explain(fabric::Explanation& to) const { call.explain(to); }
    Call& call;
  };
  if (task.await_ready()) return engine().wait(*entry_, Reaped{*this});
  raise_any_obstacle(comm_);
  for (suspended_ = task.coroutine(); suspended_;) {
    std::exchange(suspended_, nullptr).resume();
    if (!suspended_) cancel_transfers();  // There are some only if the algorithm has raised.
    engine().wait(*entry_, Reaped{*this});
  }
}

void Call::explain(fabric::Explanation& to) const {
  fabric::PeerId next = sends_.empty() ? fabric::no_peer : sends_.front()->peer;
  if (const fabric::Receive* receive = receives_.front(); receive != nullptr && receive != lookout_) {
    const bool is_remote = receive->pattern.tag % 2 != 0;
    next = (is_remote ? comm_.peers() : comm_.group().members())[receive->pattern.source];
  }
  to.needs_meeting({comm_.context_of(Channel::collectives), number_, is_blocking(), next});
}

bool Call::advance(fabric::Entry& entry, const Task& task) {
  if (task.await_ready()) return true;
  if (!task.coroutine().done()) {
    entry_ = &entry;
    (suspended_ ? std::exchange(suspended_, nullptr) : task.coroutine()).resume();
    if (suspended_) return false;
    cancel_transfers();
  }
  return reap();
}

void Call::raise_truncation() {
  const Truncation truncation = *std::exchange(truncation_, std::nullopt);
  raise(ErrorClass::truncate,
        fmt::format("rank {} sends {} bytes, but this rank's count and datatype give room for {}",
                    truncation.from, truncation.size, truncation.room));
}

// Both groups of an intercommunicator have a rank 0, so what passes between them has a tag of its own.
fabric::Envelope Call::envelope_from(const Team& team, int rank) const noexcept {
  return {comm_.context_of(Channel::collectives),
          4 * number_ + (is_blocking() ? 0 : 2) + (team.is_remote ? 1 : 0), rank};
}

void Call::send(const Team& team, int to, const fabric::Buffer& data) {
  const fabric::PeerId peer = (team.is_remote ? comm_.peers() : comm_.group().members())[team.rank_of(to)];
  const fabric::Envelope envelope = envelope_from(team, comm_.rank());
  if (engine().try_send(peer, envelope, data, fabric::Delivery::now)) return;
  auto& send = *pool<fabric::Send>().make();
  send.envelope = envelope;
  send.data = data;
  send.peer = peer;
  engine().post(send, fabric::Delivery::now);
  track(send);
}

void Call::receive(const Team& team, int from, const fabric::Buffer& data) {
  track(post_receive(envelope_from(team, team.rank_of(from)), data));
}

Call::Transfer<fabric::Receive>& Call::post_receive(const fabric::Envelope& envelope,
                                                    const fabric::Buffer& data) {
  auto& receive = *pool<fabric::Receive>().make();
  receive.pattern = {envelope.context, envelope.tag, 0, envelope.source};
  receive.data = data;
  receive.depends_on = fabric::every_peer;  // The sender may be waiting for the one that died.
  engine().post(receive);
  return receive;
}

template <class Operation>
void Call::track(Transfer<Operation>& transfer) {
  list<Operation>().push_back(transfer);
  if (is_blocking()) return;
  if (transfer.is_done()) {
    retire(transfer);
  } else {
    transfer.call = this;
    transfer.on_done = on_transfer_done<Operation>;
    if (failure_) engine().cancel(transfer);
  }
}

template <class Operation>
void Call::on_transfer_done(fabric::Operation& operation) {
  fabric::Entry entry = engine().enter();
  auto& transfer = static_cast<Transfer<Operation>&>(operation);
  Call& call = *transfer.call;
  if constexpr (std::is_same_v<Operation, fabric::Receive>) {
    if (&transfer == call.lookout_) call.lookout_ = nullptr;
  }
  call.retire(transfer);
  if (call.reap()) call.driver_->on_ready(entry);
}

void Call::copy_own(const Data& from, const Data& to) {
  fabric::Buffer source = from.buffer();
  note_arrival(comm_.rank(), source.size, to.size());
  source.size = std::min(source.size, to.size());
  // Naming one's own block instead of MPI_IN_PLACE is common, and harmless.
  if (from.base == to.base && from.type == to.type) return;
  const fabric::Buffer target = to.buffer();
  if (source.is_contiguous() && target.is_contiguous() &&
      fabric::outgrows_cache(source.size, engine().is_crowded())) {
    fabric::copy_past_cache(target.base, source.base, source.size);
  } else {
    copy(source, target);
  }
}

template <class Operation>
void Call::retire(Transfer<Operation>& transfer) {
  list<Operation>().erase(transfer);
  if (transfer.outcome == Errc::ok || transfer.outcome == Errc::truncated) {
    if constexpr (std::is_same_v<Operation, fabric::Receive>)
      note_arrival(transfer.pattern.source, transfer.message.size, transfer.data.size);
  } else if (transfer.outcome != Errc::cancelled && !failure_) {
    fail(problem_with(transfer));
  }
  pool<Operation>().recycle(&transfer);
}

template <class Operation>
bool Call::reap() {
  Transfers<Operation>& transfers = list<Operation>();
  while (!transfers.empty() && transfers.front()->is_done()) retire(*transfers.front());
  return transfers.empty();
}

// A live peer that has given up will never take what we offer, so sends too must look out for failures.
bool Call::reap() {
  if (!is_blocking()) {
    mind_the_lookout();
    return receives_.empty() && sends_.empty();
  }
  reap<fabric::Receive>();
  if (!reap<fabric::Send>() && !failure_ && obstacle_to(comm_) != fabric::no_peer) {
    fail(problem_with(obstacle_to(comm_)));
    reap<fabric::Send>();
  }
  return reap<fabric::Receive>() && sends_.empty();
}

// Nobody polls for a call in the background. While it has only sends, a receive that can only fail wakes it.
void Call::mind_the_lookout() {
  if (receives_.empty() && !sends_.empty() && !failure_) {
    auto& lookout = post_receive(envelope_from(all(), std::numeric_limits<int>::max()), {});
    if (!lookout.is_done()) lookout_ = &lookout;
    track(lookout);
  } else if (sends_.empty() && lookout_ != nullptr && !lookout_->is_done()) {
    lookout_->on_done = nullptr;
    engine().cancel(*lookout_);
    retire(*std::exchange(lookout_, nullptr));
  }
}

void Call::fail(Problem problem) {
  failure_ = std::make_unique<Problem>(std::move(problem));
  cancel_transfers();
}

void Call::cancel_transfers() noexcept {
  for (auto* send = sends_.front(); send != nullptr; send = send->call_hook.next) engine().cancel(*send);
  for (auto* receive = receives_.front(); receive != nullptr; receive = receive->call_hook.next) {
    engine().cancel(*receive);
  }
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
  entry_->outside([&] { reducer.combine(left.base, target.base, out.count); });
  if (target.base != out.base) copy(target.buffer(), out.buffer());
}

}  // namespace weft::mpi::collective
