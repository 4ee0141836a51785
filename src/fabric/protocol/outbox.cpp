#include "fabric/protocol/outbox.hpp"

#include <algorithm>

namespace weft::fabric {
namespace {

// Below this, a copy costs less than the system call that a body gets to itself.
constexpr std::size_t smallest_body = 16 * kib;

}  // namespace

void Outbox::open(link::Connection& connection) {
  connection_ = &connection;
  credit_ = connection.capabilities().eager_credit;
  join_backlog();
}

bool Outbox::wind_down() {
  if (!is_drained() || awaits_pong_) return false;
  if (offered_.empty() || !std::exchange(has_offered_since_ping_, false)) return being_pulled_ == 0;
  // A receive may be waiting for an offer that is still on its way. One round trip tells.
  ping();
  return false;
}

void Outbox::ping() {
  if (std::exchange(awaits_pong_, true)) return;
  ++pings_and_pongs_;
  send_control({.kind = FrameKind::ping});
}

void Outbox::on_ping() {
  ++pings_and_pongs_;
  send_control({.kind = FrameKind::pong});
}

void Outbox::seal() noexcept {
  ended_ = Errc::peer_closed;
  short_limit_ = 0;
}

void Outbox::end(Errc outcome) {
  ended_ = outcome;
  connection_ = nullptr;
  short_limit_ = 0;
  controls_.clear();
  streams_.clear();
  while (Send* send = queue_.pop_front()) exchange_.completions.complete(*send, outcome);
  offered_.redeem_all([&](Send& send) {
    --exchange_.open_offers;
    // A peer that left in good order would have said `taken` first.
    const bool withdrawn = send.stage == Send::Stage::withdrawing && heard_goodbye_;
    exchange_.completions.complete(send, withdrawn ? outcome_of_cancelling(send) : outcome);
  });
}

void Outbox::post(Send& send, link::Delivery delivery) {
  send.stage = Send::Stage::queued;
  if (ended_ != Errc::ok) {
    exchange_.completions.complete(send, ended_);
    return;
  }
  queue_.push_back(send);
  if (short_limit_ != 0 && advance(send, delivery)) return;
  short_limit_ = 0;
  join_backlog();
}

void Outbox::cancel(Send& send) {
  if (send.stage == Send::Stage::queued) {
    queue_.erase(send);
    exchange_.completions.complete(send, outcome_of_cancelling(send));
  } else if (send.stage == Send::Stage::offered) {
    send.stage = Send::Stage::withdrawing;
    send_control({.kind = FrameKind::withdraw, .send = send.ticket});
  }
}

void Outbox::cancel_all_in(std::uint64_t context) {
  const auto cancel_if_in_it = [&](Send& send) {
    if (send.envelope.context == context) cancel(send);
  };
  for (Send *send = queue_.front(), *next = nullptr; send != nullptr; send = next) {
    next = decltype(queue_)::after(*send);
    cancel_if_in_it(*send);
  }
  offered_.for_each(cancel_if_in_it);
}

Errc Outbox::outcome_of_cancelling(const Send& send) const noexcept {
  return exchange_.revocations.has(send.envelope.context) ? Errc::revoked : Errc::cancelled;
}

bool Outbox::lend(Bytes frame, Bytes body, const Operation* owner) {
  forget_returned_bodies();
  body_owners_.push_back(owner);
  if (connection_->send_body(frame, body)) return true;
  body_owners_.pop_back();
  return false;
}

bool Outbox::holds_body_of(const Operation& owner) noexcept {
  if (!body_owners_.empty()) forget_returned_bodies();
  return std::ranges::count(body_owners_, &owner) != 0;
}

void Outbox::forget_returned_bodies() noexcept {
  const std::size_t held = std::min(connection_->bodies_held(), body_owners_.size());
  body_owners_.erase(body_owners_.begin(), body_owners_.end() - static_cast<std::ptrdiff_t>(held));
}

void Outbox::send_control(const ControlFrame& frame) {
  if (ended_ != Errc::ok || (connection_ != nullptr && controls_.empty() && put_control(frame))) return;
  controls_.push_back(frame);
  join_backlog();
}

bool Outbox::pump() {
  if (ended_ != Errc::ok) return false;
  const std::uint64_t before = frames_sent_;
  while (!controls_.empty() && put_control(controls_.front())) controls_.pop_front();
  while (!queue_.empty() && advance(*queue_.front(), link::Delivery::may_gather)) {
  }
  while (!streams_.empty() && advance(streams_.front())) streams_.pop_front();
  update_short_limit();
  if (frames_sent_ == before) return false;
  connection_->flush();
  return true;
}

// Returns whether the send, which is first in the queue, has left it.
bool Outbox::advance(Send& send, link::Delivery delivery) {
  if (send.stage == Send::Stage::pouring) return pour(send);

  const std::size_t size = send.data.size;
  const std::size_t eager_limit = connection_->capabilities().eager_limit;
  if (send.mode == SendMode::synchronous || size > std::min(eager_limit, EagerHeader::largest_size)) {
    return offer(send);
  }
  if (size > credit_) {
    if (!offer(send)) return false;
    ++exchange_.counters.offers_for_lack_of_credit;
    return true;
  }
  const std::size_t first = std::min(size, piece_size(send.data));
  std::byte* frame = connection_->reserve(header_size + first);
  if (frame == nullptr) return false;
  fill({frame + header_size, first}, send.data, 0);
  EagerHeader::of(FrameKind::eager, send.envelope, size).write(frame);
  commit(delivery);
  credit_ -= size;
  send.moved = first;
  send.stage = Send::Stage::pouring;
  return pour(send);
}

bool Outbox::pour(Send& send) {
  while (send.moved < send.data.size) {
    const std::size_t size = std::min(send.data.size - send.moved, piece_size(send.data));
    std::byte* frame = connection_->reserve(header_size + size);
    if (frame == nullptr) return false;
    fill({frame + header_size, size}, send.data, send.moved);
    DataHeader{.kind = FrameKind::more}.write(frame);
    commit(link::Delivery::now);
    send.moved += size;
  }
  queue_.erase(send);
  exchange_.completions.complete(send, Errc::ok);
  return true;
}

bool Outbox::offer(Send& send) {
  std::byte* frame = connection_->reserve(sizeof(OfferFrame));
  if (frame == nullptr) return false;
  const bool direct = send.data.is_contiguous() && connection_->capabilities().direct_copy;
  store(frame, OfferFrame{.header = EagerHeader::of(FrameKind::offer, send.envelope, 0),
                          .size = send.data.size,
                          .send = offered_.issue(send),
                          .address = direct ? std::bit_cast<std::uint64_t>(send.data.base) : 0});
  commit(link::Delivery::may_gather);
  send.stage = Send::Stage::offered;
  send.moved = 0;
  send.open_streams = 0;
  has_offered_since_ping_ = true;
  ++exchange_.open_offers;
  ++exchange_.counters.offers;
  exchange_.counters.offered_bytes += send.data.size;
  queue_.erase(send);
  return true;
}

// Returns whether the stream is at its end.
bool Outbox::advance(Stream& stream) {
  const Buffer& data = stream.send->data;
  // Programs mostly write and read upwards. So the end is still in our cache, and the start should stay in
  // the peer's. But the processor fetches ahead only upwards, so each stretch goes that way.
  const bool ends_first = data.is_contiguous() && connection_->capabilities().shares_memory &&
                          data.size % cache_line == 0 && !outgrows_cache(data.size, false);
  // It must be the same each time that a stream goes on.
  const std::size_t longest_stretch = ends_first ? 256 * kib : SIZE_MAX;
  while (stream.offset < stream.end) {
    const std::size_t limit = stream.as_bodies ? connection_->capabilities().max_body : piece_size(data);
    const std::size_t stretch = std::min(stream.end - stream.offset, longest_stretch);
    const std::size_t offset = stream.end - stretch + stream.sent_of_stretch;
    const std::size_t size = std::min(stream.end - offset, limit);
    const DataHeader header{.kind = FrameKind::data, .receive = stream.receive, .offset = offset};
    if (stream.as_bodies) {
      if (!lend(bytes_of(header), {data.base + offset, size}, stream.send)) return false;
      ++frames_sent_;
    } else {
      std::byte* frame = connection_->reserve(header_size + size);
      if (frame == nullptr) return false;
      fill({frame + header_size, size}, data, offset);
      header.write(frame);
      commit(link::Delivery::may_gather);
    }
    stream.sent_of_stretch += size;
    if (stream.sent_of_stretch == stretch) stream.end -= std::exchange(stream.sent_of_stretch, 0);
  }
  --stream.send->open_streams;
  return true;
}

bool Outbox::on_pull(const ControlFrame& frame) {
  Send* send = offered_.find(frame.send);
  if (send == nullptr || frame.length == 0 || !fits(frame.offset, frame.length, send->data.size) ||
      !fits(send->moved, frame.length, send->data.size) || send->open_streams == 2) {
    return false;
  }
  if (ended_ != Errc::ok) return true;
  if (send->moved == 0) ++being_pulled_;
  send->moved += frame.length;
  const Buffer& data = send->data;
  const link::Capabilities& can = connection_->capabilities();

  if (frame.address != 0 && data.is_contiguous() && can.direct_copy &&
      connection_->copy_to(frame.address + frame.offset, {data.base + frame.offset, frame.length})) {
    send_control({.kind = FrameKind::placed, .receive = frame.receive, .length = frame.length});
    return true;
  }
  const bool as_bodies =
      frame.wants_bodies != 0 && data.is_contiguous() && can.max_body != 0 && frame.length >= smallest_body;
  ++send->open_streams;
  streams_.push_back({send, frame.receive, frame.offset, frame.offset + frame.length, as_bodies});
  join_backlog();
  return true;
}

bool Outbox::on_taken(const ControlFrame& frame) {
  Send* send = offered_.find(frame.send);
  if (send == nullptr || send->open_streams != 0 || holds_body_of(*send)) return false;
  finish(*send, Errc::ok);
  return true;
}

bool Outbox::on_withdrawn(const ControlFrame& frame) {
  Send* send = offered_.find(frame.send);
  if (send == nullptr || send->stage != Send::Stage::withdrawing || send->moved != 0) return false;
  finish(*send, outcome_of_cancelling(*send));
  return true;
}

bool Outbox::on_credit(const ControlFrame& frame) {
  if (!fits(credit_, frame.length, connection_->capabilities().eager_credit)) return false;
  credit_ += frame.length;
  return true;
}

bool Outbox::put_control(const ControlFrame& frame) noexcept {
  std::byte* room = connection_->reserve(sizeof frame);
  if (room == nullptr) return false;
  store(room, frame);
  commit(link::Delivery::may_gather);
  return true;
}

void Outbox::finish(Send& send, Errc outcome) {
  if (send.moved != 0) --being_pulled_;
  offered_.redeem(send);
  --exchange_.open_offers;
  exchange_.completions.complete(send, outcome);
}

void Outbox::update_short_limit() noexcept {
  const std::size_t eager_limit = connection_->capabilities().eager_limit;
  short_limit_ = queue_.empty() ? std::min({piece_size(0), eager_limit, EagerHeader::largest_size}) + 1 : 0;
}

}  // namespace weft::fabric
