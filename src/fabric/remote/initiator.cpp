#include "fabric/remote/initiator.hpp"

#include "fabric/remote/update.hpp"
#include "link/native_key.hpp"

namespace weft::fabric {
namespace {

using Kind = Access::Kind;
using Stage = Access::Stage;

// Past this many regions, a refusal is reported by the next flush of any.
constexpr std::size_t most_refusals = 64;

RequestHeader header_of(const Access& access, Request request, unsigned flags) noexcept {
  return {.request = request,
          .op = access.op,
          .element = access.element,
          .flags = flags,
          .key = access.region.key};
}

// These two are for an access that carries data.
Request request_for(const Access& access) noexcept {
  return access.kind == Kind::put      ? Request::put
         : access.kind == Kind::update ? Request::update
                                       : Request::compare_swap;
}

std::size_t operands_in(const Access& access) noexcept {
  return access.kind == Kind::put ? 1 : access.kind == Kind::update ? operands_of(access.op) : 2;
}

unsigned last_flags(const Access& access) noexcept {
  return RequestHeader::is_last | (access.wants_reply ? RequestHeader::wants_reply : 0);
}

// How much data the owner has been asked for.
std::uint64_t asked_by(const Access& access) noexcept {
  return !access.returns_data() ? 0 : access.kind == Kind::get ? access.target.size() : access.sent;
}

// The next frame's part of the target: whole blocks if several fit in `room`, or else part of one.
Span next_piece(const Access& access, std::size_t room) noexcept {
  const Span& whole = access.target;
  if (access.kind == Kind::update && operands_of(access.op) == 2) room /= 2;
  if (whole.size() == 0) return {whole.offset, 0};
  if (whole.count == 1 && access.sent == 0 && whole.length <= room) return whole;
  const std::uint64_t block = access.sent / whole.length;
  const std::uint64_t within = access.sent % whole.length;
  const std::uint64_t offset = whole.offset + block * whole.stride + within;
  const std::size_t behind_shape = room - std::min(room, sizeof(RequestShape));
  const std::uint64_t blocks = std::min(whole.count - block, behind_shape / whole.length);
  if (within == 0 && blocks > 1) return {offset, whole.length, whole.stride, blocks};
  const std::size_t unit = access.kind == Kind::put ? 1 : size_of(access.element);
  return {offset, std::min(whole.length - within, room / unit * unit)};
}

}  // namespace

void Initiator::open(link::Connection& connection) {
  connection_ = &connection;
  join_backlog();
}

void Initiator::end(Errc outcome) {
  ended_ = outcome;
  connection_ = nullptr;
  short_limit_ = 0;
  unsent_ = nullptr;
  while (Access* access = pending_.pop_front()) exchange_.completions.complete(*access, outcome);
  watches_.redeem_all([&](Access& access) { exchange_.completions.complete(access, outcome); });
}

void Initiator::post(Access& access) {
  if (const Errc problem = ended_ != Errc::ok ? ended_ : check(access); problem != Errc::ok) {
    exchange_.completions.complete(access, problem);
    return;
  }
  // Queued, one too many would hold up the very access that the others wait for.
  if (access.kind == Kind::watch && watches_due_ == most_watches) {
    exchange_.completions.complete(access, Errc::no_memory);
    return;
  }
  if (access.kind == Kind::watch) ++watches_due_;
  if (access.kind == Kind::flush) puts_come_singly_ = std::exchange(puts_since_flush_, 0) == 1;
  access.stage = Stage::queued;
  access.verdict = Errc::ok;
  access.replies_due = 0;
  access.uses_bodies = false;
  access.sent = access.answered = 0;
  pending_.push_back(access);
  if (unsent_ != nullptr || try_fetching_update(access)) return;
  unsent_ = &access;
  if (connection_ != nullptr) send_queued();
  if (unsent_ != nullptr) join_backlog();
}

// The short path of an atomic, which fits one frame.
bool Initiator::try_fetching_update(Access& access) {
  const Span& target = access.target;
  if (access.kind == Kind::get || !access.returns_data() || access.is_fenced ||
      access.region.native_key != 0 || target.count != 1 || target.length >= short_limit_ / 2 ||
      fetched_bytes_due_ + target.length > most_fetched_bytes_due) {
    return false;
  }
  constexpr unsigned flags = RequestHeader::is_last | RequestHeader::fetches | RequestHeader::wants_reply;
  if (!put_frame(access, header_of(access, request_for(access), flags), target,
                 operands_in(access) * target.length))
    return false;
  fetched_bytes_due_ += target.length;
  access.sent = target.length;
  access.wants_reply = true;
  access.stage = Stage::sent;
  return true;
}

bool Initiator::pump() {
  if (connection_ == nullptr) return false;
  const std::uint64_t before = frames_sent_ + exchange_.completions.count();
  send_queued();
  return frames_sent_ + exchange_.completions.count() != before;
}

void Initiator::send_queued() {
  while (unsent_ != nullptr && advance(*unsent_)) {
    Access& access = *std::exchange(unsent_, Queue::after(*unsent_));
    if (access.stage == Stage::native) continue;
    access.stage = Stage::sent;
    if (access.kind == Kind::watch) {
      pending_.erase(access);
    } else if (access.kind != Kind::flush && !access.wants_reply) {
      pending_.erase(access);
      exchange_.completions.complete(access, Errc::ok);
    }
    finish_answered();
  }
  short_limit_ = unsent_ == nullptr && natives_due_ == 0 && !connection_->capabilities().native_put
                     ? piece_size(0) + 1
                     : 0;
}

// Returns whether the access, which is the first unsent one, is wholly on its way.
bool Initiator::advance(Access& access) {
  if (access.stage == Stage::queued && !begin(access)) return false;
  if (access.stage == Stage::pouring && ((access.uses_bodies && !lend(access)) || !pour(access)))
    return false;
  if (access.stage != Stage::poured || !access.notice) return true;
  return put_frame(access, header_of(access, Request::notice, last_flags(access)), {*access.notice, 0}, 0);
}

bool Initiator::begin(Access& access) {
  if (access.is_fenced && pending_.front() != &access) return false;
  access.wants_reply = access.is_confirmed || access.returns_data();
  if (const std::optional<link::NativeAccess> native = as_native(access)) {
    if (!has_unconfirmed_) {
      if (replies_due_ != 0 || !connection_->start_native(*native)) return false;
      access.stage = Stage::native;
      ++natives_due_;
      ++frames_sent_;
      exchange_.has_gathered = true;
      return true;
    }
    access.wants_reply = true;  // So that the next one may go natively.
  }
  if (access.kind == Kind::flush && !has_unconfirmed_) return true;
  if (natives_due_ != 0) return false;

  constexpr unsigned asks = RequestHeader::is_last | RequestHeader::wants_reply;
  if (access.kind == Kind::flush) return put_frame(access, header_of(access, Request::flush, asks), {}, 0);
  if (access.kind == Kind::watch) return put_watch(access);
  access.uses_bodies = suits_bodies(access);
  access.wants_reply |= access.uses_bodies;  // The link holds the source until then.
  if (access.kind == Kind::get) {
    const unsigned flags =
        asks | RequestHeader::has_shape | (access.uses_bodies ? RequestHeader::wants_bodies : 0);
    return put_frame(access, header_of(access, Request::get, flags), access.target, 0);
  }
  if (const std::uint64_t first = next_piece(access, piece_size(access.target.size())).size();
      first != access.target.size()) {
    if (first == 0) {  // The peer's frames cannot hold one element's operands. It counts as its refusal.
      access.verdict = Errc::invalid;
      access.wants_reply = true;
      return true;
    }
    RequestHeader check =
        header_of(access, Request::check,
                  RequestHeader::has_shape | (access.returns_data() ? RequestHeader::fetches : 0));
    if (access.kind == Kind::put) check.op = Operator::replace;
    if (!put_frame(access, check, access.target, 0)) return false;
  }
  access.stage = Stage::pouring;
  return true;
}

bool Initiator::suits_bodies(const Access& access) const noexcept {
  const link::Capabilities& can = connection_->capabilities();
  if (!can.loose_bodies || can.max_body == 0 || access.target.count != 1 ||
      access.target.length <= can.max_frame)
    return false;
  return access.kind == Kind::put ? access.source.is_contiguous()
                                  : access.kind == Kind::get && access.result.is_contiguous();
}

// The last word is left for a frame, so that it lands last.
bool Initiator::lend(Access& access) {
  for (const std::uint64_t end = access.target.length - sizeof(std::uint64_t); access.sent < end;) {
    const Bytes body(access.source.base + access.source_offset + access.sent,
                     std::min<std::uint64_t>(end - access.sent, connection_->capabilities().max_body));
    RequestHeader header = header_of(access, Request::put, 0);
    header.offset = access.target.offset + access.sent;
    if (!outbox_.lend(bytes_of(header), body, &access)) return false;
    access.sent += body.size();
    ++frames_sent_;
  }
  return true;
}

bool Initiator::pour(Access& access) {
  const std::uint64_t total = access.target.size();
  const Request request = request_for(access);
  const std::size_t operands = operands_in(access);
  const unsigned fetches = access.returns_data() ? RequestHeader::fetches | RequestHeader::wants_reply : 0;
  do {
    const Span piece = next_piece(access, piece_size(total));
    const bool is_last = access.sent + piece.size() == total && !access.notice;
    const unsigned flags =
        fetches | (is_last ? last_flags(access) : 0) | (piece.count > 1 ? RequestHeader::has_shape : 0);
    if (fetches != 0 && fetched_bytes_due_ + piece.size() > most_fetched_bytes_due) return false;
    if (!put_frame(access, header_of(access, request, flags), piece, operands * piece.size())) return false;
    if (fetches != 0) fetched_bytes_due_ += piece.size();
    access.sent += piece.size();
  } while (access.sent < total);
  access.stage = Stage::poured;
  return true;
}

bool Initiator::put_frame(Access& access, RequestHeader header, const Span& span, std::size_t operand_size) {
  const bool wants_reply = (header.flags & RequestHeader::wants_reply) != 0;
  const std::size_t shape_size = (header.flags & RequestHeader::has_shape) != 0 ? sizeof(RequestShape) : 0;
  if (wants_reply && replies_due_ == most_replies_due) return false;
  std::byte* frame = connection_->reserve(header_size + shape_size + operand_size);
  if (frame == nullptr) return false;
  header.offset = span.offset;
  header.size = shape_size == 0 ? span.length : 0;
  header.write(frame);
  if (shape_size != 0) store(frame + header_size, RequestShape{span.length, span.stride, span.count});
  if (operand_size != 0) {
    const std::size_t operands_sent = operand_size == span.size() ? access.sent : 2 * access.sent;
    fill({frame + header_size + shape_size, operand_size}, access.source,
         access.source_offset + operands_sent);
  }
  // Nobody can be waiting for what has neither reply nor notice, so it waits for the flush that must follow.
  commit(wants_reply || header.request == Request::notice ? link::Delivery::may_gather
                                                          : link::Delivery::held);
  has_unconfirmed_ = !wants_reply;
  if (wants_reply) {
    ++replies_due_;
    ++access.replies_due;
  }
  return true;
}

bool Initiator::put_watch(Access& access) {
  std::byte* frame = connection_->reserve(header_size + sizeof(WatchRequest));
  if (frame == nullptr) return false;
  RequestHeader header = header_of(access, Request::watch, RequestHeader::is_last);
  header.offset = access.target.offset;
  header.write(frame);
  store(frame + header_size, WatchRequest{access.mask, access.value, watches_.issue(access)});
  commit(link::Delivery::may_gather);
  return true;
}

std::optional<link::NativeAccess> Initiator::as_native(const Access& access) const noexcept {
  using Native = link::NativeAccess;
  const link::Capabilities& can = connection_->capabilities();
  const Span& target = access.target;
  if (access.region.native_key == 0 || target.count != 1 || target.length == 0 || access.notice ||
      !access.source.is_contiguous() || !access.result.is_contiguous()) {
    return std::nullopt;
  }
  const std::byte* source = access.source.base + access.source_offset;
  std::byte* result = access.returns_data() ? access.result.base + access.result_offset : nullptr;
  Native native{Native::Kind::put, access.region.native_key, target.offset, target.length, source, result};
  const bool is_word = can.native_atomics && link::takes_native_atomics(native.key) && target.length == 8 &&
                       target.offset % 8 == 0 &&
                       (access.element == Element::int64 || access.element == Element::uint64);
  if (access.kind == Kind::get && can.native_get) {
    native.kind = Native::Kind::get;
  } else if (access.kind == Kind::update && access.op == Operator::sum && is_word) {
    native.kind = Native::Kind::add;
  } else if (access.kind == Kind::compare_swap && is_word) {
    native.kind = Native::Kind::compare_swap;
  } else if (access.kind != Kind::put || !can.native_put) {
    return std::nullopt;
  }
  return native;
}

bool Initiator::on_reply(Bytes frame) {
  const auto header = load<ReplyHeader>(frame.data());
  const Bytes data = frame.subspan(header_size);
  const Errc outcome = outcome_of(static_cast<std::uint64_t>(header.verdict));
  if (ended_ != Errc::ok) return true;
  if (asked_about_) {
    if (outcome == Errc::bad_frame || header.size != 0 || !data.empty() || header.ends_request == 0)
      return false;
    if (outcome != Errc::ok) note_refusal(*asked_about_, outcome);
    asked_about_.reset();
    --replies_due_;
    finish_answered();
    return true;
  }
  Access* access = expecting(header, data.size());
  if (access == nullptr) return false;
  if (outcome == Errc::ok && !data.empty())
    access->result.write(access->result_offset + access->answered, data);
  return count_in(*access, header);
}

std::byte* Initiator::on_body(const ReplyHeader& header, std::size_t size) noexcept {
  const Access* access = !asked_about_ && header.verdict == Verdict::done ? expecting(header, size) : nullptr;
  if (access == nullptr || !access->uses_bodies) return nullptr;
  landing_ = header;
  return access->result.base + access->result_offset + access->answered;
}

Access* Initiator::expecting(const ReplyHeader& header, std::size_t data_size) const noexcept {
  const Errc outcome = outcome_of(static_cast<std::uint64_t>(header.verdict));
  Access* access = pending_.front();
  const bool is_due = access != nullptr && access->replies_due != 0 && outcome != Errc::bad_frame &&
                      fits(access->answered, header.size, asked_by(*access)) &&
                      (outcome != Errc::ok || data_size == header.size);
  return is_due ? access : nullptr;
}

bool Initiator::count_in(Access& access, const ReplyHeader& header) {
  if (access.verdict == Errc::ok) access.verdict = outcome_of(static_cast<std::uint64_t>(header.verdict));
  access.answered += header.size;
  if (access.kind != Kind::get) fetched_bytes_due_ -= header.size;
  if (header.ends_request == 0) return true;
  --replies_due_;
  const bool may_end_early = access.kind == Kind::get && access.verdict != Errc::ok;
  if (--access.replies_due == 0 && access.answered != asked_by(access) && !may_end_early) return false;
  if (access.uses_bodies && outbox_.holds_body_of(access)) return false;
  finish_answered();
  return true;
}

bool Initiator::on_refused(const ReplyHeader& header) {
  const Errc outcome = outcome_of(static_cast<std::uint64_t>(header.verdict));
  if (outcome == Errc::ok || outcome == Errc::bad_frame) return false;
  note_refusal(header.key, outcome);
  return true;
}

void Initiator::note_refusal(RegionKey key, Errc outcome) {
  const auto is_noted = [&] { return std::ranges::find(refusals_, key, &Refusal::key) != refusals_.end(); };
  if (refusals_.size() >= most_refusals && !is_noted()) key = RegionKey::none;
  if (!is_noted()) refusals_.push_back({key, outcome});
}

bool Initiator::on_watched(const ControlFrame& frame) {
  Access* access = watches_.find(frame.send);
  const Errc outcome = outcome_of(frame.length);
  if (access == nullptr || outcome == Errc::bad_frame) return ended_ != Errc::ok;
  watches_.redeem(*access);
  --watches_due_;
  exchange_.completions.complete(*access, outcome);
  return true;
}

void Initiator::on_native_done(Errc outcome) {
  Access& access = *pending_.front();
  access.stage = Stage::sent;
  access.verdict = outcome;
  if (--natives_due_ == 0) join_backlog();  // Which opens the short path again.
  finish_answered();
}

void Initiator::finish_answered() {
  if (asked_about_) return;
  while (!pending_.empty() && pending_.front()->stage == Stage::sent && pending_.front()->replies_due == 0) {
    Access& access = *pending_.pop_front();
    Errc outcome = access.verdict;
    if (access.kind == Kind::flush) {
      if (!refusals_.empty()) outcome = take_refusal(access.region.key);
    } else if (outcome != Errc::ok && !access.is_confirmed && !access.returns_data()) {
      // It happened to get an answer. Where its caller looks for a refusal must not depend on that.
      note_refusal(access.region.key, std::exchange(outcome, Errc::ok));
    }
    exchange_.completions.complete(access, outcome);
  }
}

Errc Initiator::take_refusal(RegionKey key) noexcept {
  Errc outcome = Errc::ok;
  std::erase_if(refusals_, [&](const Refusal& refusal) {
    const bool is_due = key == RegionKey::none || refusal.key == key || refusal.key == RegionKey::none;
    if (is_due && outcome == Errc::ok) outcome = refusal.outcome;
    return is_due;
  });
  return outcome;
}

}  // namespace weft::fabric
