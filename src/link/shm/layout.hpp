#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "base/bytes.hpp"

// What lies in a segment. Each engine owns one, which holds all that it sends: a ring for each peer,
// and one pool of blocks for frames too large for a slot. Its peers map it.
namespace weft::link::shm {

/// Processors fetch cache lines in pairs, so words with different writers stay this far apart.
inline constexpr std::size_t apart = 2 * cache_line;

enum class Sleep : std::uint32_t { awake, until_frames, until_frames_or_room };

struct SegmentHeader {
  /// Set by the owner. The peer that resets it pays for the wake-up.
  alignas(apart) std::atomic<Sleep> sleep;
  /// Set by a peer that wrote to a dormant ring.
  alignas(apart) std::atomic<std::uint32_t> doorbell;
};

/// Whose segment a block lies in, if it is one of the ShuttleBlocks. Any other is in the writer's pool.
enum class Lender : std::uint32_t { nobody, writer, reader };

struct BlockPlace {
  std::uint32_t offset;
  Lender lender;
};

struct alignas(cache_line) Slot {
  static constexpr std::size_t capacity = cache_line - sizeof(std::uint64_t);
  static constexpr int size_bits = 16;

  /// The frame's number, above its size. It shares the frame's line, so a short message moves one line.
  /// One side of a connection numbers its frames 2, 4, 6... and the other 3, 5, 7...
  std::atomic<std::uint64_t> stamp;
  /// The frame if it fits, and otherwise its BlockPlace.
  std::array<std::byte, capacity> content;
};
static_assert(sizeof(Slot) == cache_line);

/// Written by the ring's reader, but for the shuttle. The slots follow it.
struct RingHeader {
  /// A slot that goes back and forth: whoever has read a frame from it may write the next. The ring's writer
  /// starts. A core that has just read a line often owns it, so a reply there saves a trip between the
  /// caches.
  alignas(apart) Slot shuttle;
  /// How many frames have been read from the ring. Their slots and blocks are the writer's again.
  alignas(apart) std::atomic<std::uint32_t> consumed;
  /// The reader is not polling this ring, so ring its doorbell.
  alignas(apart) std::atomic<std::uint32_t> dormant;
  /// The reader has dropped the connection: it reads no more, and its own memory is out of bounds.
  std::atomic<std::uint32_t> abandoned;
  /// The reader is copying into the writer's own memory.
  alignas(apart) std::atomic<std::uint32_t> placing;
};

struct RingPlace {
  std::uint32_t offset;
  std::uint32_t slots;  ///< A power of two.

  [[nodiscard]] constexpr std::size_t size() const noexcept {
    return sizeof(RingHeader) + slots * sizeof(Slot);
  }
};

/// What goes over a connection's Unix socket, after the handshake.
struct Note {
  enum class Kind : std::uint64_t {
    attach,  ///< Carries the sender's segment. The value is the RingPlace that it writes to.
    wake,
    memory,  ///< Carries shared memory. The value is its name.
  };
  Kind kind;
  std::uint64_t value;
};

}  // namespace weft::link::shm
