#include "fabric/protocol/peer.hpp"

#include <fmt/core.h>

#include "base/reserve.hpp"

namespace weft::fabric {
namespace {

Errc bad_frame_unless(bool valid) noexcept { return valid ? Errc::ok : Errc::bad_frame; }

}  // namespace

void Peer::open(link::Connection& connection, std::string_view link_name) {
  state_ = State::open;
  connection_ = &connection;
  link_name_ = link_name;
  outbox_.open(connection);
  inbox_.open(connection);
  initiator_.open(connection);
  responder_.open(connection);
}

void Peer::end(Error cause) {
  // The peer sees only a hang-up, and may end the job before any call here has failed.
  if (state_ != State::ended && (cause.code == Errc::no_memory || cause.code == Errc::system)) {
    exchange_.log.warning(fmt::format("giving up the connection to peer {}: {}",
                                      static_cast<std::uint32_t>(id_), cause.message));
  }
  // First, so that the link lets go of the buffers that the operations below give back.
  if (link::Connection* connection = std::exchange(connection_, nullptr)) connection->drop();
  state_ = State::ended;
  fail_operations(std::move(cause));
}

void Peer::leave_no_trace() noexcept {
  std::erase_if(exchange_.backlogged, [&](const Pump* pump) {
    return pump == &outbox_ || pump == &initiator_ || pump == &responder_;
  });
  exchange_.regions.drop_watches_of(responder_);
  std::erase(exchange_.peers_in_regions, id_);
  for (Arrival *arrival = exchange_.arrivals.front(), *next = nullptr; arrival != nullptr; arrival = next) {
    next = ArrivalQueue::after(*arrival);
    if (arrival->peer != id_) continue;
    exchange_.arrivals.erase(*arrival);
    exchange_.discard(*arrival);
  }
}

void Peer::wind_down() {
  if (state_ == State::connecting && outbox_.is_drained() && initiator_.is_idle())
    end({Errc::peer_closed, "we have closed"});
  if (state_ != State::open || !outbox_.wind_down() || !inbox_.is_idle() || connection_->holds_body()) return;
  if (!initiator_.is_idle() || !responder_.is_drained() || responder_.has_bodies()) return;

  const ControlFrame goodbye{.kind = FrameKind::goodbye};
  std::byte* room = connection_->reserve(sizeof goodbye);
  if (room == nullptr) return;
  store(room, goodbye);
  connection_->commit(link::Delivery::now);
  connection_->close();
  state_ = State::closing;
  outbox_.seal();
  initiator_.end(Errc::peer_closed);
  responder_.end();
}

bool Peer::is_quiet() const noexcept {
  return state_ == State::open && outbox_.is_drained() && !outbox_.awaits_pong() && inbox_.is_idle() &&
         initiator_.is_idle() && responder_.is_drained();
}

std::uint64_t Peer::frames_of_work() const noexcept {
  return outbox_.frames_sent() - outbox_.pings_and_pongs() + initiator_.frames_sent() +
         responder_.frames_sent();
}

void Peer::fail_operations(Error cause) {
  if (failure_.code != Errc::ok) return;
  failure_ = std::move(cause);
  const bool orderly = failure_.code == Errc::peer_closed;
  const Errc outcome = orderly || failure_.code == Errc::unreachable ? failure_.code : Errc::peer_failed;
  failure_.code = outcome;
  exchange_.has_ended_peers = true;
  exchange_.has_ever_seen_faults = true;
  if (!orderly && exchange_.first_failed == no_peer) exchange_.first_failed = id_;
  if (exchange_.referee != nullptr) exchange_.referee->on_end(id_, !orderly);

  outbox_.end(outcome);
  inbox_.end(outcome);
  initiator_.end(outcome);
  responder_.end();
  for (Receive *receive = exchange_.posted.front(), *next = nullptr; receive != nullptr; receive = next) {
    next = PostedQueue::after(*receive);
    const bool depends_on_us = receive->depends_on == every_peer
                                   ? !orderly && exchange_.failure_in(receive->pattern.context) == id_
                                   : receive->depends_on == id_;
    if (depends_on_us) exchange_.fail_posted(*receive, id_, outcome);
  }
  exchange_.completions.announce();
}

void Peer::on_frame(Bytes frame) {
  Errc verdict = Errc::bad_frame;
  if (frame.size() >= header_size) [[likely]] {
    const auto kind = static_cast<FrameKind>(frame[0]);
    verdict = kind == FrameKind::eager ? inbox_.on_eager(frame) : dispatch(kind, frame);
  }
  if (verdict != Errc::ok) [[unlikely]]
    reject(verdict, frame);
}

[[gnu::noinline]] Errc Peer::dispatch(FrameKind kind, Bytes frame) {
  if (reserve::is_low()) [[unlikely]]
    return Errc::no_memory;
  if (kind == FrameKind::request) return responder_.on_request(frame);
  if (kind == FrameKind::reply) return bad_frame_unless(initiator_.on_reply(frame));
  if (kind == FrameKind::refused)
    return bad_frame_unless(initiator_.on_refused(load<ReplyHeader>(frame.data())));
  if (kind == FrameKind::more) return inbox_.on_more(frame.subspan(header_size));
  if (kind == FrameKind::data)
    return inbox_.on_data(load<DataHeader>(frame.data()), frame.subspan(header_size));
  static_assert(sizeof(OfferFrame) == sizeof(ControlFrame));
  if (frame.size() < sizeof(ControlFrame)) return Errc::bad_frame;
  if (kind == FrameKind::offer) return inbox_.on_offer(load<OfferFrame>(frame.data()));
  return dispatch_control(load<ControlFrame>(frame.data()));
}

Errc Peer::dispatch_control(const ControlFrame& frame) {
  switch (frame.kind) {
    case FrameKind::pull:
      return bad_frame_unless(outbox_.on_pull(frame));
    case FrameKind::taken:
      return bad_frame_unless(outbox_.on_taken(frame));
    case FrameKind::withdrawn:
      return bad_frame_unless(outbox_.on_withdrawn(frame));
    case FrameKind::credit:
      return bad_frame_unless(outbox_.on_credit(frame));
    case FrameKind::watched:
      return bad_frame_unless(initiator_.on_watched(frame));
    case FrameKind::placed:
      return inbox_.on_placed(frame);
    case FrameKind::withdraw:
      inbox_.on_withdraw(frame);
      return Errc::ok;
    case FrameKind::ping:
      outbox_.on_ping();
      return Errc::ok;
    case FrameKind::pong:
      return bad_frame_unless(outbox_.on_pong());
    case FrameKind::wake:
      return Errc::ok;
    case FrameKind::goodbye:
      outbox_.on_goodbye();
      // Dropping is our answer, unless our own goodbye is on its way: the link sees that one through.
      if (state_ != State::closing) end({Errc::peer_closed, "it has finished and closed its connections"});
      return Errc::ok;
    default:
      return Errc::bad_frame;
  }
}

std::byte* Peer::on_body(Bytes frame, std::size_t size) {
  landing_ = frame.size() == header_size ? static_cast<FrameKind>(frame[0]) : FrameKind{};
  if (landing_ == FrameKind::request && connection_->capabilities().loose_bodies) {
    if (const auto place = responder_.on_body(load<RequestHeader>(frame.data()), size)) return *place;
  }
  std::byte* place = landing_ == FrameKind::data ? inbox_.on_body(load<DataHeader>(frame.data()), size)
                     : landing_ == FrameKind::reply
                         ? initiator_.on_body(load<ReplyHeader>(frame.data()), size)
                         : nullptr;
  if (place == nullptr) reject(Errc::bad_frame, frame);
  return place;
}

void Peer::on_body_landed() {
  if (landing_ == FrameKind::data) return inbox_.on_body_landed();
  if (landing_ == FrameKind::request) return responder_.on_body_landed();
  if (!initiator_.on_body_landed()) reject(Errc::bad_frame, bytes_of(landing_));
}

void Peer::on_memory(std::uint64_t name, Fd memory) { shared_with_us_[name] = std::move(memory); }

std::optional<Fd> Peer::take_memory(std::uint64_t name) {
  auto node = shared_with_us_.extract(name);
  return node ? std::optional(std::move(node.mapped())) : std::nullopt;
}

void Peer::on_end(Error cause) {
  connection_ = nullptr;
  // With no goodbye from either side, even a quiet end is a death.
  if (state_ == State::closing) {
    cause = {Errc::peer_closed, "we have closed"};
  } else if (cause.code == Errc::peer_closed) {
    cause.code = Errc::peer_failed;
  }
  end(std::move(cause));
}

void Peer::reject(Errc reason, Bytes frame) {
  const int kind = frame.empty() ? 0 : static_cast<int>(frame[0]);
  end({reason,
       reason == Errc::no_memory
           ? "there is no memory left for its messages"
           : fmt::format("it broke the protocol with a frame of kind {} and {} bytes", kind, frame.size())});
}

}  // namespace weft::fabric
