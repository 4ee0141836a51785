// The engine's part in going on after a failure.

#include "fabric/engine.hpp"

namespace weft::fabric {

PeerId Engine::ended_among(PeerId depends_on, std::uint64_t context) const noexcept {
  if (is_revoked(context)) return revoker;
  return depends_on == every_peer ? exchange_.failure_in(context) : ended_among(depends_on);
}

void Engine::revoke(std::uint64_t context) {
  exchange_.revocations.add(context);
  exchange_.has_ever_seen_faults = true;
  for (Receive *receive = exchange_.posted.front(), *next = nullptr; receive != nullptr; receive = next) {
    next = PostedQueue::after(*receive);
    if (receive->pattern.context == context) exchange_.fail_posted(*receive, revoker, Errc::revoked);
  }
  peers_.for_each([&](Peer& peer) { peer.outbox().cancel_all_in(context); });
  // Nothing will receive these now, and they hold their senders' credit.
  for (Arrival *arrival = exchange_.arrivals.front(), *next = nullptr; arrival != nullptr; arrival = next) {
    next = ArrivalQueue::after(*arrival);
    if (arrival->envelope.context != context || arrival->kind != Arrival::Kind::whole) continue;
    exchange_.arrivals.erase(*arrival);
    Receive nowhere{};
    post_claimed(*arrival, nowhere);
  }
  announce();
}

void Engine::review_stalled() noexcept {
  for (Receive* receive = exchange_.posted.front(); receive != nullptr;
       receive = PostedQueue::after(*receive)) {
    if (!receive->is_stalled()) continue;
    receive->message.peer = exchange_.failure_in(receive->pattern.context);
    if (receive->message.peer == no_peer) receive->done.store(false, std::memory_order_relaxed);
  }
}

}  // namespace weft::fabric
