#include "link/verbs/verbs_connection.hpp"

#include <fmt/core.h>

namespace weft::link::verbs {
namespace {

std::string describe(ibv_wc_status status) {
  switch (status) {
    case IBV_WC_RETRY_EXC_ERR:
      return "the peer's port does not answer";
    case IBV_WC_WR_FLUSH_ERR:
      return "the queue pair went into error";
    case IBV_WC_REM_INV_REQ_ERR:
      return "the peer's port found a request invalid";
    case IBV_WC_REM_ACCESS_ERR:
      return "the peer's port refused an access";
    default:
      return fmt::format("a request ended with completion status {}", static_cast<int>(status));
  }
}

}  // namespace

VerbsConnection::VerbsConnection(Adapter& adapter, Hub& hub, Keeper& keeper, const Terms& terms)
    : Connection(terms.capabilities),
      adapter_(adapter),
      hub_(hub),
      keeper_(keeper),
      limits_(terms.limits),
      receives_(hub.shared_queue() != nullptr ? *hub.shared_receives()
                                              : own_receives_.emplace(adapter, nullptr)),
      sender_(adapter, limits_, receipt_),
      transfers_(adapter, limits_, terms.their_directory),
      held_(adapter.sizes.largest_window) {
  hub_.take_seat();
}

VerbsConnection::~VerbsConnection() {
  stop();
  if (receipt_.window != 0) receives_.withdraw_promise(receipt_.window + spare_receives);
  while (receipt_.consumed != arrived_) receives_.give_back(*held_[receipt_.consumed++].slot);
  hub_.leave_seat();
}

Result<> VerbsConnection::allocate() {
  const std::uint32_t window = adapter_.sizes.first_window;
  return sender_.allocate()
      .and_then([&] { return transfers_.allocate(); })
      .and_then([&] { return receives_.promise(window + spare_receives, Need::vital); })
      .map([&] { receipt_.window = window; });
}

Result<QueuePair*> VerbsConnection::make_pair() {
  return QueuePair::open(adapter_, hub_, *this).and_then([&](std::unique_ptr<QueuePair> pair) {
    pair_ = std::move(pair);
    pair_has_failed_ = false;
    return (own_receives_ ? own_receives_->attach(pair_->handle()) : Result<>()).map([&] {
      return pair_.get();
    });
  });
}

void VerbsConnection::send_probe() noexcept {
  sender_.add_probe(*pair_);
  pair_->post();
  if (pair_->refusal() != 0) keeper_.on_trouble(fail_call("posting a probe", pair_->refusal()).value());
}

void VerbsConnection::discard_pair() noexcept {
  if (!pair_) return;
  proven_pair_ = nullptr;
  pair_.reset();
  if (own_receives_) std::ignore = own_receives_->attach(nullptr);  // It posts nothing.
  transfers_.rewind();
}

void VerbsConnection::open(Receiver& receiver, bool sends_welcome) noexcept {
  receiver_ = &receiver;
  if (!sends_welcome) return;
  sender_.send_welcome();
  flush();
}

void VerbsConnection::stop() noexcept {
  is_stopped_ = true;
  discard_pair();
}

std::byte* VerbsConnection::reserve(std::size_t size) noexcept { return sender_.reserve(size); }

// The first frame since the last progress goes at once. Later ones share messages, and one post.
void VerbsConnection::commit(Delivery delivery) noexcept {
  if (delivery != Delivery::now) keeper_.settle_soon();
  if (delivery == Delivery::now || (delivery == Delivery::may_gather && !std::exchange(is_gathering_, true)))
    post();
}

void VerbsConnection::flush() noexcept {
  is_gathering_ = false;
  post();
}

bool VerbsConnection::settle() {
  bool any = false;
  // Posting may refuse an access, and a report may bring more to post.
  for (flush(); report(); flush()) any = true;
  return any;
}

void VerbsConnection::post() noexcept {
  if (proven_pair_ == nullptr) return;
  transfers_.pump(*proven_pair_);
  sender_.pump(*proven_pair_);
  proven_pair_->post();
  if (const int refusal = proven_pair_->refusal()) [[unlikely]] {
    proven_pair_ = nullptr;
    keeper_.on_trouble(fail_call("posting a request", refusal).value());
  }
}

bool VerbsConnection::send_body(Bytes frame, Bytes body) noexcept {
  if (!sender_.send_body(frame, body)) return false;
  flush();
  return true;
}

bool VerbsConnection::start_native(const NativeAccess& access) noexcept {
  if (!transfers_.start(access)) return false;
  commit(Delivery::may_gather);
  return true;
}

void VerbsConnection::close() noexcept {
  is_closing_ = true;
  sender_.send_last();
  flush();
}

void VerbsConnection::on_completion(const ibv_wc& completion) {
  if (!is_send(completion)) receives_.lend(slot_of(completion));
  if (completion.status != IBV_WC_SUCCESS || pair_has_failed_) [[unlikely]] {
    const bool is_first = !std::exchange(pair_has_failed_, true);
    proven_pair_ = nullptr;
    if (is_send(completion)) {
      if (completion.status != IBV_WC_SUCCESS) transfers_.on_failed(serial_of(completion), completion.status);
    } else {
      receives_.give_back(slot_of(completion));
    }
    if (is_first || completion.status != IBV_WC_WR_FLUSH_ERR)
      keeper_.on_trouble({Errc::unreachable, describe(completion.status)});
    return;
  }
  // What has come may have made room, or may want an answer.
  keeper_.settle_soon();
  if (!is_send(completion)) {
    on_message(slot_of(completion), completion.byte_len);
    return;
  }
  pair_->note_completed(serial_of(completion));
  transfers_.on_completed(serial_of(completion));
}

void VerbsConnection::on_message(Receives::Slot& slot, std::uint32_t size) {
  const auto header = load<Header>(slot.data);
  const bool is_counted = header.kind != Kind::probe && header.kind != Kind::acknowledgement;
  const bool is_valid = size >= sizeof header && size <= limits_.largest_message &&
                        sender_.on_receipt(header) &&
                        (!is_counted || arrived_ - receipt_.consumed < receipt_.window);
  if (!is_valid || !is_counted) receives_.give_back(slot);
  if (!is_valid) [[unlikely]] {
    reject();
    return;
  }
  transfers_.note_removals(header.removals);
  if (header.kind == Kind::probe) [[unlikely]] {
    if (std::exchange(proven_pair_, pair_.get()) == nullptr) keeper_.on_probe();
  }
  if (is_counted) held_[arrived_++] = {&slot, size};
  deliver();
}

void VerbsConnection::deliver() {
  while (receipt_.consumed != arrived_ && !is_reading_body_ && !is_stopped_) {
    const Held held = held_[receipt_.consumed];
    const auto header = load<Header>(held.slot->data);
    if ((header.flags & Header::wants_larger_window) != 0) [[unlikely]]
      widen_window();
    if (!take(header.kind, Bytes(held.slot->data, held.size).subspan(sizeof header))) [[unlikely]] {
      reject();
    } else if (!is_reading_body_) {
      consume();
    }
  }
  if (has_heard_last_) [[unlikely]]
    finish_if_closed();
}

// Each returns false if the peer has broken the protocol.
bool VerbsConnection::take(Kind kind, Bytes content) {
  if (receiver_ == nullptr) [[unlikely]] {
    if (kind == Kind::welcome) keeper_.on_welcome();
    return receiver_ != nullptr || is_stopped_;
  }
  if (has_heard_last_ || unfilled_.empty() == (kind == Kind::piece)) return false;
  if (kind == Kind::frames) return take_frames(content);
  if (kind == Kind::body) return take_body(content);
  if (kind == Kind::piece) return take_piece(content);
  has_heard_last_ = kind == Kind::last;
  return has_heard_last_;
}

bool VerbsConnection::take_frames(Bytes frames) {
  for (WireReader in(frames); !in.at_end() && !is_stopped_;) {
    const Bytes frame = in.get_sized();
    if (frame.empty() || frame.size() > capabilities().max_frame) return false;
    receiver_->on_frame(frame);
  }
  return true;
}

bool VerbsConnection::take_body(Bytes content) {
  if (content.size() <= sizeof(BodyNotice) || content.size() - sizeof(BodyNotice) > capabilities().max_frame)
    return false;
  const auto notice = load<BodyNotice>(content.data());
  if (notice.size == 0 || notice.size > capabilities().max_body ||
      (notice.address != 0 && limits_.read_depth == 0))
    return false;
  std::byte* place = receiver_->on_body(content.subspan(sizeof notice), notice.size);
  if (is_stopped_) return true;
  is_reading_body_ = notice.address != 0;
  if (is_reading_body_) {
    transfers_.start_landing({notice.address, notice.rkey}, {place, notice.size});
  } else {
    unfilled_ = {place, notice.size};
  }
  return true;
}

bool VerbsConnection::take_piece(Bytes piece) {
  if (piece.size() > unfilled_.size()) return false;
  copy_bytes(unfilled_.data(), piece.data(), piece.size());
  adapter_.counters.bytes_bounced += piece.size();
  unfilled_ = unfilled_.subspan(piece.size());
  if (unfilled_.empty()) receiver_->on_body_landed();
  return true;
}

// The buffer is posted again before any header can say so.
void VerbsConnection::consume() noexcept {
  Receives::Slot& slot = *held_[receipt_.consumed++].slot;
  receipt_.is_wanted |= (load<Header>(slot.data).flags & Header::wants_acknowledgement) != 0;
  receives_.give_back(slot);
}

void VerbsConnection::widen_window() noexcept {
  const std::uint32_t more = std::min(receipt_.window, adapter_.sizes.largest_window - receipt_.window);
  if (more != 0 && may_widen_)
    may_widen_ = receives_.promise(more, Need::credit).map([&] { receipt_.window += more; }).has_value();
}

bool VerbsConnection::report() {
  bool any = false;
  while (const std::optional<Transfers::Outcome> outcome =
             is_stopped_ ? std::nullopt : transfers_.take_outcome()) {
    any = true;
    if (!outcome->is_body) {
      receiver_->on_native_done(outcome->code);
    } else if (outcome->code != Errc::ok) {
      keeper_.on_finished({Errc::peer_failed, "its data could not be read"});
    } else {
      // First, so that the sender has let go of the body by the time that the receiver's answer reaches it.
      is_reading_body_ = false;
      consume();
      receiver_->on_body_landed();
      deliver();
    }
  }
  return any;
}

// If both ends close, each waits until the other has all. The one that sees that first ends the other's wait.
void VerbsConnection::finish_if_closed() {
  if (!is_stopped_ && !is_closing_ && receiver_->will_close()) return;
  if (!is_stopped_ && (!is_closing_ || sender_.is_all_consumed()))
    keeper_.on_finished({Errc::peer_closed, "it has closed the connection"});
}

void VerbsConnection::reject() {
  if (!is_stopped_) keeper_.on_finished({Errc::bad_frame, "it broke the protocol of the verbs link"});
}

}  // namespace weft::link::verbs
