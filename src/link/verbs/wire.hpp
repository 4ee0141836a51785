#pragma once

#include "base/bytes.hpp"

// What travels on a queue pair. Only plain sends carry it, since immediates are optional, and none is empty,
// since empty ones have crashed three vendors' providers.
namespace weft::link::verbs {

enum class Kind : std::uint8_t {
  // These two use spare receives. They are not counted, and never repeated.
  probe = 1,  ///< The first message each way. It fills a packet, so it proves the path's MTU.
  acknowledgement,
  // These are counted, and kept until they are acknowledged.
  welcome,
  frames,  ///< Each has a FrameSize before it.
  body,    ///< A BodyNotice and a frame.
  piece,   ///< Of a body that could not be registered.
  last,
};

struct Header {
  enum Flag : std::uint8_t { wants_acknowledgement = 1, wants_larger_window = 2 };

  std::uint32_t consumed;  ///< How many counted messages this end has finished with.
  std::uint32_t removals;  ///< See Directory.
  std::uint16_t window;    ///< How many more it has receives for.
  Kind kind;
  std::uint8_t flags;
};
static_assert(sizeof(Header) == 12);

using FrameSize = std::uint32_t;

struct BodyNotice {
  std::uint64_t address;  ///< To read from, or zero if pieces follow.
  std::uint32_t rkey;
  std::uint32_t size;
};

/// A bare acknowledgement is only ever sent on request, and a sender has at most this many requests open.
/// So they always find a receive, though they take no credit.
inline constexpr std::uint32_t most_requests_open = 2;
inline constexpr std::uint32_t spare_receives = most_requests_open + 1;

/// What a slot has beyond a power of two, for our headers and the fabric's.
inline constexpr std::uint32_t slot_margin = 128;

}  // namespace weft::link::verbs
