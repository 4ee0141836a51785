#include "fabric/protocol/inbox.hpp"

#include <algorithm>

#include "base/reserve.hpp"

namespace weft::fabric {
namespace {

// A direct copy is a system call that pins pages, which small messages do not repay.
constexpr std::size_t smallest_direct_copy = 16 * kib;
// From here on it may pay to have the sender's core help.
constexpr std::size_t smallest_routed = 128 * kib;
// One long message on a wrong route loses milliseconds, and no cache makes the whole faster than a part.
constexpr std::size_t sample_of_long = 256 * kib;
constexpr std::size_t page_size = 4 * kib;

std::size_t wanted_by(const Receive& receive) noexcept {
  return std::min(receive.message.size, receive.data.size);
}

Bytes what_fits(const Buffer& data, std::size_t offset, Bytes bytes) noexcept {
  return bytes.first(offset < data.size ? std::min(bytes.size(), data.size - offset) : 0);
}

}  // namespace

void Inbox::open(link::Connection& connection) noexcept {
  connection_ = &connection;
  credit_batch_ = connection.capabilities().eager_credit / 4;
}

void Inbox::end(Errc outcome) {
  ended_ = outcome;
  connection_ = nullptr;
  if (Arrival* arrival = std::exchange(filling_, nullptr)) arrival->kind = Arrival::Kind::lost;
  if (Receive* receive = std::exchange(pouring_into_, nullptr))
    exchange_.completions.complete(*receive, outcome);
  pulling_.redeem_all([&](Receive& receive) { exchange_.completions.complete(receive, outcome); });
}

void Inbox::hand_over(Arrival& arrival, Receive& receive) {
  receive.message = arrival.info();
  if (arrival.kind == Arrival::Kind::whole) {
    receive.data.write(0, what_fits(receive.data, 0, {arrival.data(), arrival.size}));
    finish(receive);
    bytes_held_ -= arrival.size;
    free_credit(arrival.size);
  } else if (ended_ != Errc::ok) {
    exchange_.completions.complete(receive, ended_);
  } else if (arrival.kind == Arrival::Kind::filling) {
    receive.data.write(0, what_fits(receive.data, 0, {arrival.data(), arrival.size - unpoured_}));
    bytes_held_ -= arrival.size;
    filling_ = nullptr;
    pouring_into_ = &receive;
  } else {
    accept_offer(receive, arrival.offer);
  }
  exchange_.discard(arrival);
}

// Every eager message but one that is whole, matched and fits.
Errc Inbox::begin_pouring(const EagerHeader& header, Bytes payload, Receive* receive) {
  const std::size_t size = header.size();
  if (!may_begin(header)) return Errc::bad_frame;
  if (receive != nullptr) {
    receive->done.store(false, std::memory_order_relaxed);  // It may have been stalled.
    receive->message = {header.envelope(), size, peer_};
    pouring_into_ = receive;
  } else {
    if (!fits(bytes_held_, size, connection_->capabilities().eager_credit)) return Errc::bad_frame;
    if (reserve::is_low()) return Errc::no_memory;
    void* heap = size > Arrival::inline_capacity ? std::malloc(size) : nullptr;
    if (size > Arrival::inline_capacity && heap == nullptr) return Errc::no_memory;
    filling_ = &queue_arrival(header.envelope(), size, Arrival::Kind::filling);
    filling_->heap = static_cast<std::byte*>(heap);
    bytes_held_ += size;
  }
  unpoured_ = size;
  return on_more(payload);
}

Errc Inbox::on_more(Bytes payload) {
  if (payload.size() > unpoured_ || (pouring_into_ == nullptr && filling_ == nullptr)) return Errc::bad_frame;
  const std::size_t size = filling_ != nullptr ? filling_->size : pouring_into_->message.size;
  const std::size_t offset = size - unpoured_;
  unpoured_ -= payload.size();

  if (filling_ != nullptr) {
    copier_.get({filling_->data(), size}, offset, payload);
    if (unpoured_ == 0) std::exchange(filling_, nullptr)->kind = Arrival::Kind::whole;
    return Errc::ok;
  }
  if (const Bytes wanted = what_fits(pouring_into_->data, offset, payload); !wanted.empty())
    copier_.get(pouring_into_->data, offset, wanted);
  if (unpoured_ == 0) {
    finish(*std::exchange(pouring_into_, nullptr));
    free_credit(size);
  }
  return Errc::ok;
}

Errc Inbox::on_offer(const OfferFrame& offer) {
  const EagerHeader header = stamped(offer.header);
  if (!may_begin(header)) return Errc::bad_frame;
  const Envelope envelope = header.envelope();
  if (Receive* receive = exchange_.posted.take(envelope)) {
    receive->done.store(false, std::memory_order_relaxed);  // It may have been stalled.
    receive->message = {envelope, offer.size, peer_};
    accept_offer(*receive, {offer.send, offer.address});
  } else {
    queue_arrival(envelope, offer.size, Arrival::Kind::offered).offer = {offer.send, offer.address};
  }
  return Errc::ok;
}

void Inbox::on_notice(std::uint64_t context, std::uint64_t tag) {
  const Envelope envelope{context, tag, static_cast<std::int32_t>(peer_)};
  if (Receive* receive = exchange_.posted.take(envelope)) {
    receive->message = {envelope, 0, peer_};
    finish(*receive);
  } else {
    queue_arrival(envelope, 0, Arrival::Kind::whole);
  }
}

Arrival& Inbox::queue_arrival(const Envelope& envelope, std::size_t size, Arrival::Kind kind) {
  Arrival& arrival = *exchange_.arrival_pool.make();
  arrival.envelope = envelope;
  arrival.size = size;
  arrival.peer = peer_;
  arrival.kind = kind;
  exchange_.arrivals.push(arrival);
  ++exchange_.counters.early_messages;
  if (exchange_.referee != nullptr && envelope.context == exchange_.referee->own_context)
    exchange_.referee->on_message();
  return arrival;
}

RouteChooser& Inbox::routes_for(const Receive& receive) noexcept {
  return outgrows_cache(wanted_by(receive), false) ? long_routes_ : routes_;
}

Route Inbox::choose_route(Receive& receive, bool is_at_an_address) {
  const std::size_t size = wanted_by(receive);
  const bool direct = is_at_an_address && receive.data.is_contiguous() && size >= smallest_direct_copy &&
                      connection_->capabilities().direct_copy;
  const bool is_busy = exchange_.is_crowded || exchange_.open_offers != 0;
  receive.is_routed = direct && size >= smallest_routed && !is_busy;
  if (receive.is_routed) return routes_for(receive).begin(exchange_.clock->now());
  if (!direct || outgrows_cache(size, exchange_.is_crowded)) return Route::frames;
  return size < smallest_routed ? Route::own_copy : busy_routes_.next(copier_.cost_of_getting());
}

// What we copy directly, from the start of the message.
std::size_t Inbox::own_part_of(const Receive& receive, Route route) noexcept {
  if (route == Route::own_copy) return wanted_by(receive);
  if (route == Route::shared_copy) return wanted_by(receive) / 2 / page_size * page_size;
  const bool is_long = receive.is_routed && &routes_for(receive) == &long_routes_;
  return is_long && long_routes_.is_before_trials() ? sample_of_long : 0;
}

bool Inbox::copy_from_peer(std::uint64_t address, MutableBytes to, Route route) {
  const Instant start = exchange_.clock->now();
  if (!connection_->copy_from(address, to)) return false;
  if (to.size() >= smallest_routed) {
    const Duration time = exchange_.clock->now() - start;
    busy_routes_.note_own_copy(time, to.size());
    if (route == Route::frames) long_routes_.note_sample(time, to.size());
  }
  exchange_.counters.bytes_copied_directly += to.size();
  return true;
}

void Inbox::accept_offer(Receive& receive, Arrival::Offer offer) {
  if (outbox_.is_sealed()) {  // Our goodbye fails the send, so its buffer is no longer ours to read.
    exchange_.completions.complete(receive, Errc::peer_closed);
    return;
  }
  const std::size_t size = wanted_by(receive);
  receive.missing = size;
  receive.send_ticket = offer.ticket;
  const bool contiguous = receive.data.is_contiguous();
  ControlFrame pull{.kind = FrameKind::pull,
                    .wants_bodies = static_cast<std::uint8_t>(contiguous),
                    .send = offer.ticket,
                    .receive = pulling_.issue(receive)};

  const Route route = choose_route(receive, offer.address != 0);
  const std::size_t our_part = own_part_of(receive, route);
  if (our_part < size) {
    pull.offset = our_part;
    pull.length = size - our_part;
    pull.address = route == Route::shared_copy ? std::bit_cast<std::uint64_t>(receive.data.base) : 0;
    outbox_.send_control(pull);
  }
  if (our_part == 0 || copy_from_peer(offer.address, {receive.data.base, our_part}, route)) {
    count_in(receive, our_part);
    return;
  }
  // We may not read the sender's memory. It may still be allowed to write ours.
  pull.offset = 0;
  pull.length = our_part;
  pull.address = std::bit_cast<std::uint64_t>(receive.data.base);
  outbox_.send_control(pull);
}

Errc Inbox::on_data(const DataHeader& header, Bytes payload) {
  Receive* receive = expecting(header.receive, header.offset, payload.size());
  if (receive == nullptr) return Errc::bad_frame;
  if (receive->data.is_contiguous() && outgrows_cache(wanted_by(*receive), exchange_.is_crowded)) {
    // The gain is in later copies, and in other processes', so no timing would show it.
    copy_past_cache(receive->data.base + header.offset, payload.data(), payload.size());
  } else {
    copier_.get(receive->data, header.offset, payload);
  }
  count_in(*receive, payload.size());
  return Errc::ok;
}

Errc Inbox::on_placed(const ControlFrame& frame) {
  Receive* receive = expecting(frame.receive, 0, frame.length);
  if (receive == nullptr) return Errc::bad_frame;
  exchange_.counters.bytes_copied_directly += frame.length;
  count_in(*receive, frame.length);
  return Errc::ok;
}

std::byte* Inbox::on_body(const DataHeader& header, std::size_t size) noexcept {
  landing_ = expecting(header.receive, header.offset, size);
  landing_size_ = size;
  return landing_ != nullptr && landing_->data.is_contiguous() ? landing_->data.base + header.offset
                                                               : nullptr;
}

void Inbox::on_body_landed() { count_in(*landing_, landing_size_); }

void Inbox::on_withdraw(const ControlFrame& frame) {
  for (Arrival* arrival = exchange_.arrivals.front(); arrival != nullptr;
       arrival = ArrivalQueue::after(*arrival)) {
    if (arrival->peer == peer_ && arrival->kind == Arrival::Kind::offered &&
        arrival->offer.ticket == frame.send) {
      exchange_.arrivals.erase(*arrival);
      exchange_.discard(*arrival);
      outbox_.send_control({.kind = FrameKind::withdrawn, .send = frame.send});
      return;
    }
  }
}

Receive* Inbox::expecting(Ticket ticket, std::uint64_t offset, std::uint64_t size) const noexcept {
  Receive* receive = pulling_.find(ticket);
  return receive != nullptr && fits(offset, size, wanted_by(*receive)) && size <= receive->missing ? receive
                                                                                                   : nullptr;
}

void Inbox::count_in(Receive& receive, std::size_t size) {
  receive.missing -= size;
  if (receive.missing != 0) return;
  outbox_.send_control({.kind = FrameKind::taken, .send = receive.send_ticket});
  pulling_.redeem(receive);
  if (receive.is_routed) routes_for(receive).end(exchange_.clock->now(), wanted_by(receive));
  finish(receive);
}

void Inbox::finish(Receive& receive) noexcept {
  exchange_.completions.complete(receive,
                                 receive.message.size > receive.data.size ? Errc::truncated : Errc::ok);
}

void Inbox::return_credit() {
  outbox_.send_control({.kind = FrameKind::credit, .length = std::exchange(credit_freed_, 0)});
}

}  // namespace weft::fabric
