#include "ofi/transfers/mailbox.hpp"

#include <fmt/core.h>

#include "ofi/endpoints/endpoint.hpp"

namespace weft::ofi {
namespace {

constexpr std::uint64_t receive_kind(Lane lane) noexcept {
  return FI_RECV | (lane == Lane::tagged ? FI_TAGGED : FI_MSG);
}

Error explain_failed_receive(const Incoming& receive, const Route* route, const Domain& domain) {
  if (receive.outcome == Errc::truncated) {
    return {Errc::truncated,
            fmt::format("a message of {} bytes met a buffer of {}", receive.message.size, receive.data.size)};
  }
  const Errc code =
      receive.outcome == Errc::cancelled && receive.doom != Errc::ok ? receive.doom : receive.outcome;
  if (code == Errc::cancelled) return {code, "the receive was cancelled"};
  if (route != nullptr && route->cause().code != Errc::ok) return {code, route->cause().message};
  return {code, domain.cut_off.code != Errc::ok ? domain.cut_off.message : "the connection has ended"};
}

}  // namespace

Mailbox::Mailbox(Domain& domain, Endpoint* owner, std::uint32_t own_number, std::size_t capacity) noexcept
    : number(own_number),
      engine_(domain.engine()),
      pool_(*domain.incoming),
      needs_route_(owner == nullptr || owner->has(FI_SOURCE)),
      domain_(domain),
      capacity_(capacity) {
  update_limits();
}

void Mailbox::update_limits() noexcept {
  const std::size_t limit = doom_ == Errc::ok ? capacity_ : 0;
  plain_limit_ = {multiples_ == 0 ? limit : 0, limit};
}

ssize_t Mailbox::receive(Entry& entry, const Wish& wish, const Route* from) {
  const std::int32_t source = from != nullptr ? static_cast<std::int32_t>(from->number) : fabric::any_source;
  if ((wish.flags & FI_PEEK) != 0) return peek(entry, wish, source);
  if (room() == 0) {
    engine_.progress(entry);
    return -FI_EAGAIN;
  }
  if ((wish.flags & FI_CLAIM) != 0) return receive_claimed(wish);
  const bool is_triggered = (wish.flags & FI_TRIGGER) != 0;
  const Threshold threshold(domain_, is_triggered ? wish.context : nullptr);
  if ((wish.flags & FI_DISCARD) != 0) return -FI_EBADFLAGS;
  if ((is_triggered && threshold.counter == nullptr) ||
      ((wish.flags & FI_MULTI_RECV) != 0 && !wish.data.is_contiguous()))
    return -FI_EINVAL;

  Incoming& receive = make(wish, source);
  receive.scatter = Scatter::keep(receive.data);
  receive.doom = from != nullptr && from->has_died() ? from->cause().code : doom_;
  if (receive.is_multiple()) ++multiples_;
  update_limits();
  if (is_triggered) {
    receive.stage = Incoming::Stage::awaiting_trigger;
    receive.trigger = threshold.counter;
    threshold.counter->trigger(threshold.value, &receive, [this, &receive] { start(receive); });
  } else {
    start(receive);
  }
  return 0;
}

bool Mailbox::is_behind_another(const Incoming& receive) const noexcept {
  if (multiples_ == 0 || receive.lane != Lane::untagged) return false;
  for (const Incoming* older = receives_[0].front(); older != &receive; older = Receives::after(*older)) {
    const std::int32_t source = older->pattern.source;
    if (older->is_multiple() && older->stage != Incoming::Stage::awaiting_trigger &&
        (source == fabric::any_source || source == receive.pattern.source)) {
      return true;
    }
  }
  return false;
}

void Mailbox::start(Incoming& receive) {
  receive.stage = Incoming::Stage::behind_another;
  if (!is_behind_another(receive)) post(receive);
}

void Mailbox::post(Incoming& receive) {
  receive.stage = Incoming::Stage::posted;
  engine_.post(receive);
  if (receive.doom != Errc::ok) engine_.cancel(receive);
}

[[gnu::always_inline]] inline void Mailbox::release(Incoming& receive) noexcept {
  receives_[static_cast<std::size_t>(receive.lane)].erase(receive);
  --pending_;
  pool_.recycle(&receive);
}

std::uint64_t Mailbox::long_data_of(const fabric::Envelope& envelope, bool consumes) {
  const fabric::Pattern companion{
      context_of(number, Lane::long_data, static_cast<std::uint32_t>(envelope.context)), 0, UINT64_MAX,
      envelope.source};
  const std::optional<fabric::MessageInfo> found = engine_.probe(companion);
  if (found && consumes) domain_.discard(*engine_.claim(companion));
  return found ? found->envelope.tag : 0;
}

[[gnu::always_inline]] inline Completion Mailbox::describe(const fabric::MessageInfo& message, Lane lane,
                                                           void* context, bool consumes) {
  const fabric::Envelope& envelope = message.envelope;
  Completion completion{
      context, receive_kind(lane), message.size, nullptr, 0, lane == Lane::tagged ? envelope.tag : 0};
  if (const auto note = static_cast<std::uint32_t>(envelope.context); note != note::none) {
    completion.flags |= FI_REMOTE_CQ_DATA;
    completion.data = lane == Lane::untagged      ? envelope.tag
                      : note < note::first_ticket ? note - 1
                                                  : long_data_of(envelope, consumes);
  }
  return completion;
}

void Mailbox::on_received(fabric::Operation& operation) {
  auto& receive = static_cast<Incoming&>(operation);
  Mailbox& mailbox = *receive.mailbox;
  if (receive.outcome != Errc::ok || receive.is_multiple() || mailbox.needs_route_) [[unlikely]]
    return mailbox.finish(receive);
  const Completion completion = mailbox.describe(receive.message, receive.lane, receive.context, true);
  const std::uint64_t flags = receive.flags;
  mailbox.release(receive);
  mailbox.outlet.succeed(completion, flags, completion.size);
}

// A shared context's completions go where those of the endpoint that got the message do.
const Outlet& Mailbox::outlet_for(const Route* route) const noexcept {
  if (sharers.empty() || (route == nullptr && outlet.queue)) return outlet;
  const Outlet& theirs = (route != nullptr ? route->endpoint : *sharers.front()).mailboxes().front()->outlet;
  return theirs.queue || theirs.messages ? theirs : outlet;
}

void Mailbox::report(Completion completion, std::uint64_t flags, Route* route) {
  const Outlet& to = outlet_for(route);
  if (route != nullptr) completion.source = route->source();
  if (route != nullptr && completion.source == FI_ADDR_NOTAVAIL && route->endpoint.has(FI_SOURCE_ERR) &&
      to.queue) {
    to.queue->add_error(completion, FI_EADDRNOTAVAIL,
                        {.bytes = socket_address(route->name, domain_.address_format)});
    flags |= silent;
  }
  if ((flags & FI_PEEK) == 0) {
    to.succeed(completion, flags, completion.size);
  } else if (to.queue && (flags & silent) == 0) {
    to.queue->add(completion);
  }
}

void Mailbox::finish(Incoming& receive) {
  // One that the engine has failed at its closing names no peer.
  const bool has_message = receive.outcome != Errc::cancelled && receive.message.peer != fabric::no_peer;
  const std::int32_t source = has_message ? receive.message.envelope.source : receive.pattern.source;
  Route* route = domain_.find_route(static_cast<std::uint32_t>(source));
  Completion completion{receive.context, receive_kind(receive.lane), 0, nullptr, 0, receive.pattern.tag};
  if (has_message) completion = describe(receive.message, receive.lane, receive.context, true);
  const std::size_t overflow = completion.size - std::min(completion.size, receive.data.size);
  completion.size -= overflow;
  completion.buffer = receive.data.base;
  const std::optional<Error> failure = receive.outcome != Errc::ok
                                           ? std::optional(explain_failed_receive(receive, route, domain_))
                                           : std::nullopt;

  std::uint64_t flags = receive.flags;
  const std::size_t left = receive.data.size - completion.size;
  if (!receive.is_multiple()) {
    release(receive);
  } else if (has_message && left != 0 && left >= least_multi_receive) {
    receive.data = {receive.data.base + completion.size, left};
    post(receive);
  } else {
    completion.flags |= FI_MULTI_RECV;
    flags |= FI_COMPLETION;  // Or the program would never get its buffer back.
    release(receive);
    --multiples_;
    update_limits();
    for (Incoming* next = receives_[0].front(); next != nullptr; next = Receives::after(*next)) {
      if (next->stage == Incoming::Stage::behind_another) start(*next);
    }
  }
  if (!failure) return report(completion, flags, route);
  if (route != nullptr) completion.source = route->source();
  outlet_for(route).fail(completion, *failure, overflow);
}

ssize_t Mailbox::peek(Entry& entry, const Wish& wish, std::int32_t source) {
  const bool claims = (wish.flags & FI_CLAIM) != 0;
  const bool discards = (wish.flags & FI_DISCARD) != 0;
  if ((claims && discards) || (wish.flags & FI_TRIGGER) != 0) return -FI_EBADFLAGS;
  if (claims && (wish.context == nullptr || claimed_.contains(wish.context))) return -FI_EINVAL;
  const fabric::Pattern pattern = pattern_for(wish, source);
  if (!engine_.progress(entry) && !engine_.probe(pattern)) engine_.pause(entry);
  const std::optional<fabric::MessageInfo> message = engine_.probe(pattern);
  if (!message) {
    if (const Outlet& to = outlet_for(nullptr); to.queue)
      to.queue->add_error({.context = wish.context, .flags = receive_kind(wish.lane), .tag = wish.tag},
                          FI_ENOMSG, {});
    return 0;
  }
  const Completion completion = describe(*message, wish.lane, wish.context, discards);
  if (discards) domain_.discard(*engine_.claim(pattern));
  if (claims) {
    claimed_[wish.context] = engine_.claim(pattern);
    ++domain_.claims;
  }
  report(completion, wish.flags, domain_.find_route(message->envelope.source));
  return 0;
}

ssize_t Mailbox::receive_claimed(const Wish& wish) {
  const auto claim = claimed_.extract(wish.context);
  if (!claim) return -FI_EINVAL;
  --domain_.claims;
  fabric::Arrival& message = *claim.mapped();
  if ((wish.flags & FI_DISCARD) != 0) {
    const fabric::MessageInfo info = message.info();
    domain_.discard(message);
    report(describe(info, wish.lane, wish.context, true), wish.flags | FI_PEEK,
           domain_.find_route(info.envelope.source));
    return 0;
  }
  Incoming& receive = make(wish, fabric::any_source);
  receive.scatter = Scatter::keep(receive.data);
  engine_.post_claimed(message, receive);
  return 0;
}

void Mailbox::cancel(Incoming& receive) {
  receive.doom = Errc::cancelled;
  if (receive.stage == Incoming::Stage::posted) return engine_.cancel(receive);
  if (receive.stage == Incoming::Stage::awaiting_trigger) receive.trigger->untrigger(&receive);
  receive.stage = Incoming::Stage::posted;
  engine_.complete(receive, Errc::cancelled);
}

bool Mailbox::cancel(const void* context) {
  for (const Receives& lane : receives_) {
    for (Incoming* next = lane.front(); next != nullptr; next = Receives::after(*next)) {
      if (next->context != context || next->doom == Errc::cancelled) continue;
      cancel(*next);
      return true;
    }
  }
  return false;
}

void Mailbox::doom(const Route* route, Errc reason) {
  if (route == nullptr) doom_ = reason;
  update_limits();
  for (const Receives& lane : receives_) {
    for (Incoming* next = lane.front(); next != nullptr; next = Receives::after(*next)) {
      if (route != nullptr && std::cmp_not_equal(next->pattern.source, route->number)) continue;
      next->doom = reason;
      if (next->stage == Incoming::Stage::posted) engine_.cancel(*next);
    }
  }
}

void Mailbox::close(Entry& entry) {
  outlet = {};
  discard_messages();
  for (const auto& [context, message] : claimed_) domain_.discard(*message);
  domain_.claims -= std::exchange(claimed_, {}).size();
  for (const Receives& lane : receives_) {
    for (Incoming* next = lane.front(); next != nullptr; next = Receives::after(*next)) cancel(*next);
  }
  // One that has been matched is being written to.
  engine_.wait(entry, [&] { return pending_ == 0; });
}

}  // namespace weft::ofi
