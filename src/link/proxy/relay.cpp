#include "link/proxy/relay.hpp"

#include <algorithm>

#include "base/proxy_call.hpp"

namespace weft::link::proxy {
namespace {

// The rest of the window holds any frame, so a client never waits for credit that is not due yet.
constexpr std::uint32_t least_credit = window / 4;

// Only one thread writes, so this needs no locked instruction.
void add(std::atomic<std::uint64_t>& count, std::size_t more) noexcept {
  count.store(count.load(std::memory_order_relaxed) + more, std::memory_order_relaxed);
}

}  // namespace

Relay::Relay(Commons& commons, ConnectionId id, Connection& connection, Tally& tally)
    : commons_(commons), id_(id), connection_(&connection), tally_(tally) {
  ++tally_.connections;
}

bool Relay::take(const Record& record, Bytes content) {
  if (has_ended()) return true;
  if (record.kind == Kind::drop) {
    connection_->drop();
    on_end({Errc::peer_closed, "we have dropped it"});
    return true;
  }
  if (is_closing_) return true;
  is_closing_ = record.kind == Kind::close;
  const Capabilities& can = connection_->capabilities();
  if (content.empty() != is_closing_ || content.size() > can.max_frame) return false;
  if (record.kind == Kind::body && (commons_.tube.segment_of(record).empty() || record.amount > can.max_body))
    return false;

  join_unsettled();
  if (backlog_.empty() && pass_on(record, content)) return true;
  backlog_.push_back(WireWriter().put(record).put_raw(content).take());
  backlog_size_ += footprint(content.size());
  return is_closing_ || backlog_size_ <= window;
}

bool Relay::pass_on(const Record& record, Bytes content) noexcept {
  if (record.kind == Kind::close) {
    connection_->close();
    return true;
  }
  if (record.kind == Kind::body) {
    if (!connection_->send_body(content, commons_.tube.segment_of(record))) return false;
    ++bodies_out_;
    add(tally_.sent, record.amount);
  } else {
    std::byte* room = connection_->reserve(content.size());
    if (room == nullptr) return false;
    copy_bytes(room, content.data(), content.size());
    connection_->commit(Delivery::held);  // The agent flushes when the ring is empty.
  }
  add(tally_.sent, content.size());
  credit_owed_ += footprint(content.size());
  return true;
}

bool Relay::settle() {
  if (has_ended()) return false;
  bool active = give_credit();  // First, so that the client copies while we send.
  for (; !backlog_.empty(); backlog_.pop_front()) {
    const auto record = load<Record>(backlog_.front().data());
    if (!pass_on(record, Bytes(backlog_.front()).subspan(sizeof record))) break;
    backlog_size_ -= footprint(record.size);
    active = true;
  }
  return active;
}

// It never goes into the overflow, which a client that does not read could otherwise grow for ever.
bool Relay::give_credit() noexcept {
  const std::size_t held = bodies_out_ == 0 ? 0 : std::min(connection_->most_bodies_held(), bodies_out_);
  if (held == bodies_out_ && credit_owed_ < least_credit) return false;
  const auto returned = static_cast<Segment>(bodies_out_ - held);
  if (commons_.tube.reserve({Kind::credit, returned, id_, credit_owed_}) == nullptr) return false;
  commons_.tube.commit();
  bodies_out_ = held;
  credit_owed_ = 0;
  return true;
}

bool Relay::leave_unsettled() noexcept {
  is_unsettled_ = !has_ended() && (!backlog_.empty() || bodies_out_ != 0 || credit_owed_ >= least_credit);
  return !is_unsettled_;
}

void Relay::join_unsettled() {
  if (!std::exchange(is_unsettled_, true)) commons_.unsettled.push_back(this);
}

void Relay::on_frame(Bytes frame) {
  add(tally_.received, frame.size());
  commons_.tube.put({.kind = Kind::frame, .connection = id_}, frame);
}

// A link cannot be made to wait. So if other peers have every segment half filled, this body takes the ring.
std::byte* Relay::on_body(Bytes frame, std::size_t size) {
  landing_ = {Kind::body, commons_.tube.take_segment(), id_, static_cast<std::uint32_t>(size)};
  landing_content_.assign(frame.begin(), frame.end());
  if (landing_.segment != no_segment) return commons_.tube.own(landing_.segment);
  landing_content_.resize(frame.size() + size);
  return &landing_content_[frame.size()];
}

void Relay::on_body_landed() {
  add(tally_.received, landing_content_.size() + (landing_.segment != no_segment ? landing_.amount : 0));
  commons_.tube.put(landing_, landing_content_);
  if (landing_.segment == no_segment) {
    landing_content_ = Blob();
  } else {
    commons_.lent.set(std::exchange(landing_.segment, no_segment));
  }
}

// The client has been told that what it committed is on its way, as it would be on a link of its own.
bool Relay::will_close() {
  commons_.hear_client();
  settle();
  if (!has_ended()) connection_->flush();
  return is_closing_;
}

void Relay::on_end(Error cause) {
  connection_ = nullptr;
  if (landing_.segment != no_segment)
    commons_.tube.return_segment(std::exchange(landing_.segment, no_segment));
  commons_.tube.put({.kind = Kind::end, .connection = id_}, encode_error(cause));
  join_unsettled();
}

}  // namespace weft::link::proxy
