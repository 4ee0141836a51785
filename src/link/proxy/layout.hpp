#pragma once

#include <atomic>
#include <cstdint>

#include "base/bytes.hpp"

// The memory that one client shares with its proxy, and with nobody else. Each direction has a ring of
// records, and a pool of segments for bodies. Pages cost nothing until they are used.
namespace weft::link::proxy {

inline constexpr std::size_t ring_size = 1 * mib;
/// The largest body. Both ends of a connection learn it as `max_body`, so they cut transfers to fit.
inline constexpr std::uint32_t segment_size = 256 * kib;
inline constexpr std::uint16_t segment_count = 64;

/// How many bytes of records a connection may have sent that the host's link has not taken. So the proxy can
/// always empty the ring, and a connection that is full holds up no other.
inline constexpr std::uint32_t window = 256 * kib;

/// For the content of such a record.
inline constexpr std::size_t longest_dial = 4 * kib;

using ConnectionId = std::uint32_t;
using Segment = std::uint16_t;
inline constexpr Segment no_segment = UINT16_MAX;

enum class Kind : std::uint8_t {
  skip,  ///< The next record is at the start of the ring.
  frame,
  body,  ///< The content is its frame. `amount` bytes are in `segment`, or with none, after the frame.

  // From the client.
  dial,     ///< An engine, its key if that is another, and its address.
  verdict,  ///< On an offer. `amount` is 1 for yes, and the content is the peer's key if that is another.
  release,  ///< Of `segment`.
  close,
  drop,
  stop_listening,

  // From the proxy.
  offer,        ///< An engine, whether we dialled it, and the capabilities.
  dial_failed,  ///< An engine and an error.
  credit,       ///< `amount` bytes of the window, and as many of the oldest segments as `segment` says.
  end,          ///< An error. Also answers a drop. The connection's segments are free.
};

/// `size` bytes of content follow it.
struct Record {
  Kind kind;
  Segment segment = no_segment;
  ConnectionId connection = 0;
  std::uint32_t amount = 0;
  std::uint32_t size = 0;
};
static_assert(sizeof(Record) == 16);

/// What a record with so much content takes of a ring, and of a window.
[[nodiscard]] constexpr std::size_t footprint(std::size_t size) noexcept {
  return (2 * sizeof(Record) + size - 1) / sizeof(Record) * sizeof(Record);
}

enum class Sleep : std::uint32_t { awake, until_records, until_records_or_room };

/// One direction. Positions count bytes from the start of time.
struct Lane {
  alignas(2 * cache_line) std::atomic<std::uint64_t> written;
  alignas(2 * cache_line) std::atomic<std::uint64_t> read;
  /// Set by the reader. The writer that resets it pays for the wake-up.
  alignas(2 * cache_line) std::atomic<Sleep> reader_sleep;
  alignas(4 * kib) std::byte ring[ring_size];
  std::byte segments[segment_count][segment_size];
};

struct Layout {
  Lane to_proxy;
  Lane to_client;
};

}  // namespace weft::link::proxy
