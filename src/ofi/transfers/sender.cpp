#include "ofi/transfers/sender.hpp"

#include <fmt/core.h>

#include "ofi/endpoints/endpoint.hpp"

namespace weft::ofi {
namespace {

using fabric::Access;
using Stage = Outgoing::Stage;

Error explain_failure(Errc outcome, const Route& route) {
  const auto say = [&](std::string_view what) {
    return Error{outcome, fmt::format("{}: {}", net::describe(route.name), what)};
  };
  if (outcome == Errc::cancelled) return say("the operation was cancelled");
  if (outcome == Errc::stale_key) return say("it has no memory region with that key");
  if (outcome == Errc::out_of_range) return say("the access does not lie inside its memory region");
  if (outcome == Errc::invalid) return say("it has no receive context with that index");
  if (outcome == route.cause().code) return route.cause();
  return say(outcome == Errc::denied ? "its memory region does not allow that access"
                                     : "its connection has ended");
}

bool is_news_for_target(const Outgoing& operation) noexcept {
  return operation.route->counts_accesses() || (operation.order.flags & FI_REMOTE_CQ_DATA) != 0;
}

void tell_target(const Outgoing& operation) {
  const Access& access = operation.access;
  const bool writes = (operation.order.kind & FI_WRITE) != 0;
  const std::uint64_t flags = (operation.order.kind & (FI_RMA | FI_ATOMIC)) |
                              (writes ? FI_REMOTE_WRITE : FI_REMOTE_READ) |
                              (operation.order.flags & FI_REMOTE_CQ_DATA);
  operation.route->tell({flags, static_cast<std::uint64_t>(access.region.key) - 1, access.target.offset,
                         operation.size, operation.order.data, operation.mailbox_index});
}

void start_message(Outgoing& operation, fabric::Engine& engine) {
  const Order& order = operation.order;
  operation.stage = Stage::sending;
  fabric::Send& send = operation.send;
  const Lane lane = (order.kind & FI_TAGGED) != 0 ? Lane::tagged : Lane::untagged;
  send.envelope =
      operation.route->address(lane, operation.mailbox_index, operation.tag, order.flags, order.data);
  send.data = operation.access.source;
  send.peer = operation.access.peer;
  if ((order.flags & FI_MATCH_COMPLETE) != 0) send.mode = fabric::SendMode::synchronous;
  engine.post(send);
}

void start_access(Outgoing& operation, fabric::Engine& engine) {
  Access& access = operation.access;
  // News of a short write travels right behind it, and need not wait until it is confirmed.
  const bool is_sent = access.kind == Access::Kind::put && is_news_for_target(operation) &&
                       engine.try_put(access.peer, access.region, access.target.offset, access.source);
  operation.stage = is_sent ? Stage::confirming : Stage::accessing;
  if (is_sent) access.kind = Access::Kind::flush;
  access.is_confirmed = true;
  engine.post(access);
  if (is_sent) tell_target(operation);
}

}  // namespace

void Outgoing::start() {
  fabric::Engine& engine = route->endpoint.engine;
  access.peer = route->peer();
  if (mailbox_index >= route->mailboxes()) {
    stage = Stage::sending;
    engine.complete(send, Errc::invalid);
  } else if (is_message()) {
    start_message(*this, engine);
  } else {
    start_access(*this, engine);
  }
}

void Outgoing::abandon(Errc outcome) {
  if (stage == Stage::awaiting_trigger) trigger->untrigger(this);
  if (stage == Stage::awaiting_turn) route->withdraw(*this);
  stage = Stage::ending;
  route->endpoint.engine.complete(send, outcome);
}

void Outgoing::cancel(Errc reason) {
  if (stage == Stage::awaiting_trigger || stage == Stage::awaiting_turn) abandon(reason);
  if (stage != Stage::sending) return;
  cancelled_for = reason;
  route->endpoint.engine.cancel(send);
}

ssize_t Sender::submit(Entry& entry, const Order& order, FunctionRef<void(Outgoing&)> describe) {
  Domain& domain = *endpoint_.domain;
  if (room() == 0) domain.engine().progress(entry);
  if (room() == 0) return -FI_EAGAIN;
  if (!endpoint_.can_transmit()) return -FI_EOPBADSTATE;
  Route* route = endpoint_.route_for(order.to);
  const bool is_triggered = (order.flags & FI_TRIGGER) != 0;
  const Threshold threshold(domain, is_triggered ? order.context : nullptr);
  if (route == nullptr || (is_triggered && threshold.counter == nullptr)) return -FI_EINVAL;

  const auto recycle = [&](Outgoing* unused) { domain.outgoing->recycle(unused); };
  std::unique_ptr<Outgoing, decltype(recycle)> draft(domain.outgoing->make(), recycle);
  draft->order = order;
  describe(*draft);
  if (draft->size > endpoint_.longest_message()) return -FI_EMSGSIZE;
  Buffer& source = draft->access.source;
  if (draft->is_injected() && draft->copy.empty()) {
    draft->copy.resize(source.size);
    source.read(0, draft->copy);
  }
  if (!draft->copy.empty()) source = {draft->copy.data(), draft->copy.size()};
  draft->scatters = {Scatter::keep(source), Scatter::keep(draft->access.result)};

  Outgoing& operation = *draft.release();
  operation.sender = this;
  operation.route = route;
  operation.mailbox_index = endpoint_.context_in(order.to);
  operation.send.whole = operation.access.whole = &operation;
  operation.send.is_prompt = operation.access.is_prompt = true;
  operation.send.on_done = on_sent;
  operation.access.on_done = on_accessed;
  operations_.push_back(operation);
  ++pending_;
  ++route->operations;
  if (operation.is_injected()) ++domain.owed;
  if (is_triggered) {
    operation.stage = Stage::awaiting_trigger;
    operation.trigger = threshold.counter;
    threshold.counter->trigger(threshold.value, &operation,
                               [&operation] { operation.route->enqueue(operation); });
  } else {
    route->enqueue(operation);
  }
  return 0;
}

void Sender::on_sent(fabric::Operation& part) {
  Outgoing& operation = *static_cast<Outgoing::Part<fabric::Send>&>(part).whole;
  const bool needs_receipt = (operation.order.flags & (FI_TRANSMIT_COMPLETE | FI_DELIVERY_COMPLETE)) != 0 &&
                             operation.send.mode == fabric::SendMode::standard;
  if (part.outcome != Errc::ok || !needs_receipt) {
    const bool has_reason = part.outcome == Errc::cancelled && operation.cancelled_for != Errc::ok;
    return operation.sender->finish(operation, has_reason ? operation.cancelled_for : part.outcome);
  }
  // All of the message is in the link by now. So the peer has it once it answers anything, such as a read of
  // no region.
  operation.stage = Stage::confirming;
  operation.access.kind = Access::Kind::get;
  operation.access.source = {};
  operation.route->endpoint.engine.post(operation.access);
}

void Sender::on_accessed(fabric::Operation& part) {
  Outgoing& operation = *static_cast<Outgoing::Part<Access>&>(part).whole;
  Errc outcome = part.outcome;
  // A peer that has its last message may well close before it is asked about it.
  if (operation.is_message() && (outcome == Errc::stale_key || outcome == Errc::peer_closed))
    outcome = Errc::ok;
  if (outcome == Errc::ok && operation.stage == Stage::accessing && is_news_for_target(operation))
    tell_target(operation);
  operation.sender->finish(operation, outcome);
}

void Sender::finish(Outgoing& operation, Errc outcome) {
  Domain& domain = *endpoint_.domain;
  Route& route = *operation.route;
  const Order order = operation.order;
  const std::size_t size = operation.size;
  const bool had_started = operation.stage != Stage::ending;
  if (operation.is_injected()) --domain.owed;
  operations_.erase(operation);
  domain.outgoing->recycle(&operation);
  --pending_;
  --route.operations;
  if (outcome == Errc::ok) {
    outlet.succeed({order.context, order.kind}, order.flags, size);
  } else {
    outlet.fail({order.context, order.kind}, explain_failure(outcome, route));
  }
  route.on_finished(had_started);
}

// Operations leave the list only in their callbacks, which come later.
void Sender::cancel_if(Errc reason, FunctionRef<bool(const Outgoing&)> is_meant) {
  for (Outgoing* next = operations_.front(); next != nullptr; next = Operations::after(*next)) {
    if (is_meant(*next)) next->cancel(reason);
  }
}

bool Sender::cancel(const void* context) {
  bool is_found = false;
  cancel_if(Errc::cancelled, [&](const Outgoing& operation) {
    return operation.order.context == context && !std::exchange(is_found, true);
  });
  return is_found;
}

void Sender::cancel_all_on(const Route& route, Errc reason) {
  cancel_if(reason, [&](const Outgoing& operation) {
    return operation.route == &route && operation.stage == Stage::sending;
  });
}

bool Sender::owes_its_peer() const noexcept {
  for (const Outgoing* next = operations_.front(); next != nullptr; next = Operations::after(*next)) {
    if (next->stage == Stage::awaiting_turn ? next->is_injected() : next->stage == Stage::accessing)
      return true;
  }
  return false;
}

void Sender::close(Entry& entry, FunctionRef<void()> meanwhile) {
  Domain& domain = *endpoint_.domain;
  const auto is_done = [&] {
    meanwhile();
    return is_idle();
  };
  outlet = {};
  cancel_if(Errc::cancelled, [](const Outgoing& operation) {
    return !operation.is_injected() || operation.stage == Stage::awaiting_trigger;
  });
  if (domain.wait(entry, domain.patience(), is_done)) return;
  cancel_if(Errc::cancelled, [](const Outgoing& /*operation*/) { return true; });
  // What a peer is reading or writing now cannot be taken from it.
  domain.engine().wait(entry, is_done);
}

}  // namespace weft::ofi
