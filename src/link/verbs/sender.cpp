#include "link/verbs/sender.hpp"

#include <algorithm>

namespace weft::link::verbs {
namespace {

// The device may read a cell until the peer has it, and the peer has all but the last few.
constexpr std::uint32_t cell_size = 16;
constexpr std::uint32_t cell_count = slot_margin / cell_size;
static_assert(cell_size >= sizeof(Header) && cell_count > most_requests_open);

}  // namespace

Result<> Sender::allocate() {
  return grow(adapter_.sizes.first_window + 1, Need::vital).map([&] {
    uncounted_ = free_.back();
    free_.pop_back();
    --buffer_count_;
  });
}

Result<> Sender::grow(std::uint32_t count, Need need) {
  const std::size_t size = adapter_.sizes.slot;
  return adapter_.memory.allocate(count * size, IBV_ACCESS_LOCAL_WRITE, need).map([&](Slab slab) {
    free_.reserve(buffer_count_ += count);
    for (std::size_t index = 0; index < count; ++index)
      free_.push_back({slab.data() + index * size, slab.registration->lkey});
    slabs_.push_back(std::move(slab));
  });
}

bool Sender::may_begin() noexcept {
  if (begun_ - consumed_ >= window_) [[unlikely]] {
    was_starved_ = true;
    return false;
  }
  if (free_.empty() && may_grow_) [[unlikely]]
    may_grow_ = grow(window_ - buffer_count_, Need::credit).has_value();
  return !free_.empty();
}

Sender::Message& Sender::begin(Kind kind) noexcept {
  Message& message = messages_[begun_++];
  message.buffer = free_.back();
  message.size = sizeof(Header);
  message.kind = kind;
  message.wants_acknowledgement = false;
  free_.pop_back();
  return message;
}

std::byte* Sender::extend(Message& message, std::size_t size) noexcept {
  return message.buffer.data + std::exchange(message.size, message.size + size);
}

void Sender::ask_for_acknowledgement(Message& message) noexcept {
  message.wants_acknowledgement = true;
  ++requests_open_;
}

std::byte* Sender::reserve(std::size_t size) noexcept {
  if (!unpoured_.empty()) [[unlikely]]
    return nullptr;
  const std::size_t needed = sizeof(FrameSize) + size;
  Message* message = &messages_[begun_ - 1];
  if (sealed_ == begun_ || message->kind != Kind::frames ||
      message->size + needed > limits_.largest_message) {
    if (!may_begin()) return nullptr;
    message = &begin(Kind::frames);
  }
  std::byte* place = extend(*message, needed);
  store(place, static_cast<FrameSize>(size));
  return place + sizeof(FrameSize);
}

bool Sender::send_body(Bytes frame, Bytes body) noexcept {
  if (!unpoured_.empty() || requests_open_ == most_requests_open || !may_begin()) return false;
  Message& message = begin(Kind::body);
  BodyNotice notice{.size = static_cast<std::uint32_t>(body.size())};
  if (body.size() >= smallest_lease && limits_.read_depth != 0)
    message.body = adapter_.memory.lease(body, IBV_ACCESS_REMOTE_READ);
  if (message.body) {
    notice.address = std::bit_cast<std::uint64_t>(body.data());
    notice.rkey = message.body->rkey;
    ++bodies_lent_;
    ask_for_acknowledgement(message);
  } else {
    unpoured_ = body;
  }
  store(extend(message, sizeof notice), notice);
  copy_bytes(extend(message, frame.size()), frame.data(), frame.size());
  return true;
}

// A body that is copied is free at once, but may follow one that is lent.
std::size_t Sender::most_bodies_held() const noexcept {
  std::size_t count = 0;
  for (std::uint32_t next = consumed_; next != begun_ && bodies_lent_ != 0; ++next) {
    if (messages_[next].kind == Kind::body && (count != 0 || messages_[next].body)) ++count;
  }
  return std::max<std::size_t>(count, unpoured_.empty() ? 0 : 1);
}

void Sender::begin_what_is_owed() noexcept {
  while (!unpoured_.empty() && may_begin()) {
    const std::size_t size = std::min(unpoured_.size(), limits_.largest_message - sizeof(Header));
    copy_bytes(extend(begin(Kind::piece), size), unpoured_.data(), size);
    unpoured_ = unpoured_.subspan(size);
    adapter_.counters.bytes_bounced += size;
  }
  if (owes_last_ && unpoured_.empty() && requests_open_ < most_requests_open && may_begin()) {
    ask_for_acknowledgement(begin(Kind::last));
    owes_last_ = false;
  }
}

void Sender::pump(QueuePair& pair) noexcept {
  if (owes_last_ || !unpoured_.empty()) [[unlikely]]
    begin_what_is_owed();
  for (; next_ != begun_ && pair.has_room(); ++next_) {
    Message& message = messages_[next_];
    if (next_ == sealed_) {
      ++sealed_;
      // Traffic the other way acknowledges for nothing. Without that, we ask in good time.
      if (requests_open_ == 0 && 2 * (sealed_ - consumed_) >= std::min(window_, buffer_count_))
        ask_for_acknowledgement(message);
    }
    stamp(message.buffer.data, message.kind,
          (message.wants_acknowledgement ? Header::wants_acknowledgement : 0) |
              (std::exchange(was_starved_, false) ? Header::wants_larger_window : 0));
    pair.add({IBV_WR_SEND, message.buffer.data, message.size, message.buffer.lkey});
  }
  if (receipt_.is_wanted && pair.has_room()) {
    std::byte* cell =
        uncounted_.data + static_cast<std::size_t>(acknowledgements_sent_++ % cell_count * cell_size);
    stamp(cell, Kind::acknowledgement, 0);
    pair.add({IBV_WR_SEND, cell, sizeof(Header), uncounted_.lkey});
  }
}

void Sender::add_probe(QueuePair& pair) noexcept {
  std::byte* probe = uncounted_.data + slot_margin;
  stamp(probe, Kind::probe, 0);
  pair.add({IBV_WR_SEND, probe, std::min(limits_.mtu, limits_.largest_message), uncounted_.lkey});
}

void Sender::stamp(std::byte* place, Kind kind, std::uint8_t flags) noexcept {
  store(place, Header{receipt_.consumed, adapter_.directory->removals(),
                      static_cast<std::uint16_t>(receipt_.window), kind, flags});
  receipt_.is_wanted = false;
}

bool Sender::on_receipt(const Header& header) noexcept {
  if (header.consumed - consumed_ > next_ - consumed_ || header.window < std::max(window_, 1U)) return false;
  window_ = std::min<std::uint32_t>(header.window, adapter_.sizes.largest_window);
  for (; consumed_ != header.consumed; ++consumed_) {
    Message& message = messages_[consumed_];
    free_.push_back(message.buffer);
    if (message.wants_acknowledgement) --requests_open_;
    if (std::exchange(message.body, nullptr)) --bodies_lent_;
  }
  return true;
}

bool Sender::resume_after(std::uint32_t arrived) noexcept {
  if (arrived - consumed_ > sealed_ - consumed_) return false;
  next_ = arrived;
  return true;
}

}  // namespace weft::link::verbs
