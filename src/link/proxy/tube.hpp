#pragma once

#include <deque>
#include <optional>

#include "base/fd.hpp"
#include "base/pinned.hpp"
#include "base/wire.hpp"
#include "link/proxy/layout.hpp"

namespace weft::link::proxy {

/// One end of the two lanes, and of the socket that wakes the other end and tells that it has gone.
/// Nothing that the other end writes is trusted.
class Tube : Pinned {
 public:
  struct Entry {
    Record record;
    Bytes content;
  };

  Tube(Lane& outgoing, Lane& incoming, int socket);

  /// Room for the record's content, or null if the ring is full. Fill it and call commit().
  [[nodiscard]] std::byte* reserve(const Record& record) noexcept {
    return overflow_.empty() ? claim(record) : nullptr;
  }
  void commit() noexcept;
  /// Never refuses: what does not fit waits for drain(). It sets the record's size.
  void put(Record record, Bytes content = {}, Bytes more_content = {});
  /// Returns whether it moved anything.
  bool drain() noexcept;
  [[nodiscard]] bool has_overflow() const noexcept { return !overflow_.empty(); }

  /// The next record, which stays in place until pop().
  [[nodiscard]] std::optional<Entry> peek() noexcept;
  void pop(const Entry& entry) noexcept { read_ += footprint(entry.record.size); }
  /// Gives the writer back the room of what has been popped.
  void finish_reading() noexcept;
  /// The other end has written what cannot be a record.
  [[nodiscard]] bool is_garbled() const noexcept { return is_garbled_; }

  /// The one that came back last, since it is the likeliest to be in a cache. `no_segment` if all are out.
  [[nodiscard]] Segment take_segment() noexcept;
  void return_segment(Segment segment) noexcept { free_segments_.push_back(segment); }
  [[nodiscard]] std::size_t free_segments() const noexcept { return free_segments_.size(); }
  [[nodiscard]] std::byte* own(Segment segment) const noexcept { return outgoing_.segments[segment]; }
  /// A body's data, or nothing if the record names none.
  [[nodiscard]] Bytes segment_of(const Record& record) const noexcept;

  /// From here on a record makes the socket readable, and so does room if that is wanted, or was lacking.
  /// Returns whether a record has come already.
  bool arm(bool wants_room) noexcept;
  void disarm() noexcept { incoming_.reader_sleep.store(Sleep::awake, std::memory_order_relaxed); }
  /// Takes the wake-ups off the socket. False if the other end has hung up.
  [[nodiscard]] bool silence() const noexcept;

 private:
  std::byte* claim(const Record& record) noexcept;
  void wake(Sleep lightest) noexcept;

  Lane& outgoing_;
  Lane& incoming_;
  int socket_;
  std::uint64_t written_ = 0;
  std::uint64_t known_read_ = 0;
  std::uint64_t read_ = 0;
  std::uint64_t known_written_ = 0;
  bool is_urgent_ = false;
  bool lacks_room_ = false;
  bool is_garbled_ = false;
  std::deque<Blob> overflow_;
  std::vector<Segment> free_segments_;
};

}  // namespace weft::link::proxy
