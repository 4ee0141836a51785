#include "link/proxy/tube.hpp"

#include <sys/socket.h>

#include <utility>

namespace weft::link::proxy {

Tube::Tube(Lane& outgoing, Lane& incoming, int socket)
    : outgoing_(outgoing), incoming_(incoming), socket_(socket) {
  for (Segment segment = segment_count; segment != 0;) free_segments_.push_back(--segment);
}

std::byte* Tube::claim(const Record& record) noexcept {
  const std::size_t needed = footprint(record.size);
  const std::size_t until_end = ring_size - written_ % ring_size;
  const std::size_t skipped = needed > until_end ? until_end : 0;
  const auto has_room = [&] { return written_ + skipped + needed - known_read_ <= ring_size; };
  // Pairs with the store in finish_reading(): the reader is done with these bytes.
  if (!has_room()) known_read_ = outgoing_.read.load();
  lacks_room_ = !has_room();
  if (lacks_room_) return nullptr;

  if (skipped != 0) store(&outgoing_.ring[written_ % ring_size], Record{Kind::skip});
  std::byte* place = &outgoing_.ring[(written_ + skipped) % ring_size];
  store(place, record);
  written_ += skipped + needed;
  is_urgent_ |= record.kind != Kind::credit && record.kind != Kind::release;
  return place + sizeof record;
}

// Here and in finish_reading() we store and then look at the sleeper's flag, while arm() does the opposite.
// All four are sequentially consistent, so one side sees the other and no wake-up is lost.
void Tube::commit() noexcept {
  outgoing_.written.store(written_);
  wake(std::exchange(is_urgent_, false) ? Sleep::until_records : Sleep::until_records_or_room);
}

void Tube::finish_reading() noexcept {
  incoming_.read.store(read_);
  wake(Sleep::until_records_or_room);
}

bool Tube::arm(bool wants_room) noexcept {
  incoming_.reader_sleep.store(wants_room || lacks_room_ ? Sleep::until_records_or_room
                                                         : Sleep::until_records);
  return incoming_.written.load() != read_;
}

void Tube::wake(Sleep lightest) noexcept {
  std::atomic<Sleep>& sleep = outgoing_.reader_sleep;
  // If the socket is full or closed, the other end has reason enough to wake.
  if (sleep.load() >= lightest && sleep.exchange(Sleep::awake) != Sleep::awake)
    ::send(socket_, "", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
}

bool Tube::silence() const noexcept {
  char ring = 0;
  const ssize_t count = ::recv(socket_, &ring, 1, MSG_DONTWAIT);
  return count > 0 || (count < 0 && would_block());
}

void Tube::put(Record record, Bytes content, Bytes more_content) {
  record.size = content.size() + more_content.size();
  if (std::byte* room = reserve(record)) {
    copy_bytes(room, content.data(), content.size());
    copy_bytes(room + content.size(), more_content.data(), more_content.size());
    commit();
  } else {
    overflow_.push_back(WireWriter().put(record).put_raw(content).put_raw(more_content).take());
  }
}

bool Tube::drain() noexcept {
  const std::uint64_t before = written_;
  for (; !overflow_.empty(); overflow_.pop_front()) {
    const auto record = load<Record>(overflow_.front().data());
    std::byte* room = claim(record);
    if (room == nullptr) break;
    copy_bytes(room, overflow_.front().data() + sizeof record, record.size);
  }
  if (written_ != before) commit();
  return written_ != before;
}

std::optional<Tube::Entry> Tube::peek() noexcept {
  // Pairs with the store in commit(): a reader that sees the position sees the records and their segments.
  while (read_ != known_written_ || read_ != (known_written_ = incoming_.written.load())) {
    const std::byte* place = &incoming_.ring[read_ % ring_size];
    const auto record = load<Record>(place);
    const std::size_t until_end = ring_size - read_ % ring_size;
    const std::size_t length = record.kind == Kind::skip ? until_end : footprint(record.size);
    const std::uint64_t unread = known_written_ - read_;
    is_garbled_ |= unread > ring_size || length > unread || length > until_end;
    if (is_garbled_) break;
    if (record.kind != Kind::skip) return Entry{record, {place + sizeof record, record.size}};
    read_ += length;
  }
  return std::nullopt;
}

Segment Tube::take_segment() noexcept {
  if (free_segments_.empty()) return no_segment;
  const Segment segment = free_segments_.back();
  free_segments_.pop_back();
  return segment;
}

Bytes Tube::segment_of(const Record& record) const noexcept {
  if (record.segment >= segment_count || record.amount > segment_size) return {};
  return {incoming_.segments[record.segment], record.amount};
}

}  // namespace weft::link::proxy
