#include "fabric/remote/responder.hpp"

#include <atomic>
#include <new>

#include "fabric/remote/update.hpp"
#include "link/native_key.hpp"

namespace weft::fabric {
namespace {

// Past this many, a refusal no longer names its region, and one stands for all that follow.
constexpr std::size_t most_waiting_refusals = 64;

// With twice the room, what is held seldom has to be moved to the front.
constexpr std::size_t room_for_fetched = 2 * most_fetched_bytes_due;

bool has(const RequestHeader& header, RequestHeader::Flag flag) noexcept {
  return (header.flags & flag) != 0;
}

// As with an RDMA adapter, the end lands last and only once, so that the owner may watch it for the whole.
void land(const Place& place, Bytes data) noexcept {
  if (place.span.count != 1 || data.empty()) return place.write(0, data);
  const auto ending_with = [&]<class Word>(Word /*unit*/) {
    const std::size_t body = data.size() - sizeof(Word);
    copy_bytes(place.first, data.data(), body);
    std::atomic_thread_fence(std::memory_order_release);  // Pairs with the watcher's load of the end.
    store(place.first + body, load<Word>(data.data() + body));
  };
  if (data.size() % 8 == 0) return ending_with(std::uint64_t{});
  if (data.size() % 4 == 0) return ending_with(std::uint32_t{});
  data.size() % 2 == 0 ? ending_with(std::uint16_t{}) : ending_with(std::uint8_t{});
}

Verdict verdict_on_reading(const Region* region, bool is_inside) noexcept {
  if (region == nullptr) return Verdict::stale_key;
  if (!region->options().is_readable) return Verdict::denied;
  return is_inside ? Verdict::done : Verdict::out_of_range;
}

}  // namespace

void Responder::end() noexcept {
  connection_ = nullptr;
  waiting_.clear();
  fetched_.reset();
}

Errc Responder::on_request(Bytes frame) {
  if (connection_ == nullptr) return Errc::ok;
  const auto header = load<RequestHeader>(frame.data());
  Bytes rest = frame.subspan(header_size);
  Span span{header.offset, header.size};
  if (has(header, RequestHeader::has_shape)) {
    if (rest.size() < sizeof(RequestShape)) return Errc::bad_frame;
    const auto shape = load<RequestShape>(rest.data());
    span = {header.offset, shape.length, shape.stride, shape.count};
    rest = rest.subspan(sizeof shape);
  }
  try {
    return dispatch(header, span, rest);
  } catch (const std::bad_alloc&) {
    return Errc::no_memory;  // Not even for a refusal.
  }
}

Errc Responder::dispatch(const RequestHeader& header, const Span& span, Bytes rest) {
  switch (header.request) {
    case Request::put:
      return on_put(header, span, rest);
    case Request::update:
    case Request::compare_swap:
      return on_update(header, span, rest);
    case Request::get:
      return send({.header = {.key = header.key},
                   .wanted = span,
                   .as_bodies = has(header, RequestHeader::wants_bodies)});
    case Request::flush:
      return send({});
    case Request::check:
      return on_check(header, span);
    case Request::notice: {
      const Verdict verdict = locate(header.key, {}, false).verdict;
      if (verdict == Verdict::done) inbox_.on_notice(static_cast<std::uint64_t>(header.key), header.offset);
      return conclude(header, verdict);
    }
    case Request::watch:
      return on_watch(header, rest);
  }
  return Errc::bad_frame;
}

Responder::Target Responder::locate(RegionKey key, const Span& span, bool writes) const noexcept {
  if (refusing_ != Verdict::done) return {refusing_};
  Region* region = exchange_.regions.find(key);
  if (region == nullptr) return {Verdict::stale_key};
  if (writes && !region->options().is_writable) return {Verdict::denied};
  const std::optional<Place> place = region->locate(span);
  if (!place) return {Verdict::out_of_range};
  // A copy of the whole would read wider than what has just been stored, which stalls.
  return {Verdict::done, region, {place->first, {span.offset, span.length, span.stride, span.count}}};
}

// All that could refuse a later frame refuses this one, so that the access is done whole or not at all.
Errc Responder::on_check(const RequestHeader& header, const Span& span) {
  const Verdict verdict = locate(header.key, span, header.op != Operator::no_op).verdict;
  const bool lacks_room =
      verdict == Verdict::done && has(header, RequestHeader::fetches) && !can_hold_fetched();
  return conclude(header, lacks_room ? Verdict::no_memory : verdict);
}

Errc Responder::on_put(const RequestHeader& header, const Span& span, Bytes data) {
  if (data.size() != span.size()) return Errc::bad_frame;
  const Target target = locate(header.key, span, true);
  if (target.verdict == Verdict::done) {
    land(target.place, data);
    target.region->note_change();
  }
  return conclude(header, target.verdict);
}

// The frame that ends the put tells the watches, and answers for all of it.
std::optional<std::byte*> Responder::on_body(const RequestHeader& header, std::size_t size) {
  if (header.request != Request::put || header.flags != 0) return std::nullopt;
  if (connection_ == nullptr) return nullptr;
  const Span span{header.offset, size};
  const Target target = locate(header.key, span, true);
  refusing_ = target.verdict;
  if (target.verdict != Verdict::done) return nullptr;
  note_body();
  landing_ = {header.key, span};
  return target.place.first;
}

bool Responder::let_go_of(Bytes memory) noexcept {
  if (landing_) refusing_ = locate(landing_->key, landing_->span, true).verdict;
  if (landing_ && refusing_ != Verdict::done) connection_->skip_body();
  return connection_->copy_bodies(memory);
}

void Responder::note_body() {
  if (std::ranges::count(exchange_.peers_in_regions, peer_) == 0) exchange_.peers_in_regions.push_back(peer_);
}

Errc Responder::on_update(const RequestHeader& header, const Span& span, Bytes operand) {
  const std::size_t size = span.size();
  const bool fetches = has(header, RequestHeader::fetches);
  if (size > connection_->capabilities().max_frame - header_size ||
      (fetches && (!has(header, RequestHeader::wants_reply) ||
                   fetched_end_ - fetched_start_ + size > most_fetched_bytes_due))) {
    return Errc::bad_frame;
  }
  std::optional<Update> update =
      Update::of(header.request == Request::compare_swap, header.op, header.element, span);
  if (!update) return conclude(header, Verdict::invalid, fetches ? size : 0);
  if (operand.size() != update->operand_size(size)) return Errc::bad_frame;
  const Target target = locate(header.key, span, !operand.empty());
  if (target.verdict != Verdict::done) return conclude(header, target.verdict, fetches ? size : 0);
  if (fetches && !target.region->options().is_readable) return conclude(header, Verdict::denied, size);

  if (link::takes_native_atomics(target.region->native_key)) update->go_word_by_word();
  const auto apply = [&](std::byte* before) {
    const Errc outcome =
        update->apply(target.place, 0, size, operand.data(), before, target.region->options().guard);
    if (outcome != Errc::ok && before != nullptr) std::memset(before, 0, size);
    return outcome == Errc::ok ? Verdict::done : Verdict::guard_broken;
  };
  Errc result = Errc::ok;
  if (!fetches) {
    result = conclude(header, apply(nullptr));
  } else if (std::byte* room = waiting_.empty() ? connection_->reserve(header_size + size) : nullptr) {
    ReplyHeader{.verdict = apply(room + header_size), .size = size}.write(room);
    commit(link::Delivery::may_gather);
  } else if (can_hold_fetched()) {
    Reply& reply = waiting_.emplace_back(Reply{.header = {.size = size}, .has_fetched = true});
    reply.header.verdict = apply(hold_fetched(size));
    join_backlog();
    if (waiting_.size() - waiting_refusals_ > most_replies_due) result = Errc::bad_frame;
  } else {
    result = conclude(header, Verdict::no_memory, size);
  }
  target.region->note_change();
  return result;
}

Errc Responder::on_watch(const RequestHeader& header, Bytes rest) {
  if (rest.size() != sizeof(WatchRequest) || ++watches_ > most_watches) return Errc::bad_frame;
  const auto request = load<WatchRequest>(rest.data());
  const Target target = locate(header.key, {header.offset, sizeof(std::uint64_t)}, false);
  if (target.verdict != Verdict::done) {
    answer_watch(request.ticket, target.verdict);
  } else if (const RegionOptions& options = target.region->options();
             !options.is_watchable || options.is_sparse ||
             std::bit_cast<std::uintptr_t>(target.place.first) % sizeof(std::uint64_t) != 0) {
    answer_watch(request.ticket, Verdict::invalid);
  } else {
    target.region->add({this, target.place.first, request});
  }
  return Errc::ok;
}

void Responder::answer_watch(Ticket ticket, Verdict verdict) {
  --watches_;
  outbox_.send_control(
      {.kind = FrameKind::watched, .send = ticket, .length = static_cast<std::uint64_t>(verdict)});
}

// For a request whose reply, if it wants one, has no data.
Errc Responder::conclude(const RequestHeader& header, Verdict verdict, std::uint64_t size) {
  const bool is_last = has(header, RequestHeader::is_last);
  refusing_ = is_last ? Verdict::done : verdict;
  if (has(header, RequestHeader::wants_reply)) return send({.header = {.verdict = verdict, .size = size}});
  if (verdict == Verdict::done || !is_last) return Errc::ok;
  const RegionKey key = waiting_refusals_ < most_waiting_refusals ? header.key : RegionKey::none;
  const bool repeats = !waiting_.empty() && waiting_.back().header.kind == FrameKind::refused &&
                       waiting_.back().header.key == key;
  if (repeats) return Errc::ok;
  return send({.header = {.kind = FrameKind::refused, .verdict = verdict, .key = key}});
}

bool Responder::can_hold_fetched() noexcept {
  if (!fetched_) fetched_.reset(new (std::nothrow) std::byte[room_for_fetched]);
  return fetched_ != nullptr;
}

std::byte* Responder::hold_fetched(std::size_t size) noexcept {
  if (fetched_start_ == fetched_end_ || fetched_end_ + size > room_for_fetched) {
    std::memmove(fetched_.get(), fetched_.get() + fetched_start_, fetched_end_ - fetched_start_);
    fetched_end_ -= std::exchange(fetched_start_, 0);
  }
  return fetched_.get() + std::exchange(fetched_end_, fetched_end_ + size);
}

Errc Responder::send(Reply reply) {
  if (waiting_.empty() && advance(reply)) return Errc::ok;
  waiting_.push_back(reply);
  if (reply.header.kind == FrameKind::refused) ++waiting_refusals_;
  join_backlog();
  return waiting_.size() - waiting_refusals_ <= most_replies_due ? Errc::ok : Errc::bad_frame;
}

bool Responder::pump() {
  const std::uint64_t before = frames_sent_;
  for (; !waiting_.empty() && advance(waiting_.front()); waiting_.pop_front()) {
    const Reply& reply = waiting_.front();
    if (reply.header.kind == FrameKind::refused) --waiting_refusals_;
    if (reply.has_fetched) fetched_start_ += reply.header.size;
  }
  return frames_sent_ != before;
}

// Returns whether all of the reply has gone.
bool Responder::advance(Reply& reply) {
  ReplyHeader header = reply.header;
  Place place = reply.has_fetched ? Place{fetched_.get() + fetched_start_, {0, header.size}} : Place{};
  if (reply.wanted) {
    // The region may have been withdrawn since the last piece.
    const Region* region = exchange_.regions.find(header.key);
    const std::optional<Place> found = region != nullptr ? region->locate(*reply.wanted) : std::nullopt;
    header.verdict = verdict_on_reading(region, found.has_value());
    if (found && header.verdict == Verdict::done) {
      place = *found;
      const link::Capabilities& can = connection_->capabilities();
      // A sparse region's ranges come and go with no word of where they were.
      if (reply.as_bodies && can.loose_bodies && can.max_body != 0 && place.span.count == 1 &&
          place.span.length != 0 && !region->options().is_sparse)
        return lend(reply, {place.first, place.span.length});
    }
  }
  const std::uint64_t total = place.span.size();
  do {
    const std::size_t size = !reply.wanted ? total
                             : header.verdict == Verdict::done
                                 ? std::min(total - reply.sent, piece_size(total))
                                 : 0;
    std::byte* frame = connection_->reserve(header_size + size);
    if (frame == nullptr) return false;
    if (reply.wanted) {
      header.size = size;
      header.ends_request = reply.sent + size >= total ? 1 : 0;
    }
    header.write(frame);
    if (const MutableBytes room(frame + header_size, size); size != 0)
      place.span.count == 1 ? fill(room, {place.first, total}, reply.sent) : place.read(reply.sent, room);
    commit(link::Delivery::may_gather);
    reply.sent += size;
  } while (header.ends_request == 0);
  return true;
}

bool Responder::lend(Reply& reply, Bytes data) {
  note_body();
  while (reply.sent < data.size()) {
    ReplyHeader header = reply.header;
    header.size = std::min<std::uint64_t>(data.size() - reply.sent, connection_->capabilities().max_body);
    header.ends_request = reply.sent + header.size == data.size() ? 1 : 0;
    if (!outbox_.lend(bytes_of(header), data.subspan(reply.sent, header.size), nullptr)) return false;
    reply.sent += header.size;
    ++frames_sent_;
  }
  return true;
}

}  // namespace weft::fabric
