#pragma once

#include "fabric/protocol/frames.hpp"
#include "fabric/remote/access.hpp"

// The frames of an access that the link does not do by itself. The owner of the region acts on each request
// as it comes, and replies in the same order, so a reply needs no name:
//
//     initiator                               owner
//     [check,] put or update..., [notice]  ->
//                                          <-  reply, to each frame that wants one
//     get                                  ->
//                                          <-  reply...
//
// An access of several frames starts with a `check` of all that it will touch. Once a frame is refused, so is
// the rest of its access. If that wants no reply, the owner says `refused` before its next reply.
//
// On a link with loose bodies, long contiguous data goes as the bodies of `put` and `reply` frames.
namespace weft::fabric {

/// An initiator keeps within these, so an owner never holds more for it.
inline constexpr std::size_t most_replies_due = 256;
inline constexpr std::size_t most_fetched_bytes_due = 256 * kib;
inline constexpr std::size_t most_watches = 4096;

enum class Request : std::uint8_t { check, put, get, update, compare_swap, notice, flush, watch };

struct RequestHeader {
  enum Flag : std::uint8_t {
    is_last = 1,        ///< Of its access.
    wants_reply = 2,    ///< A `get` and a `flush` always do.
    fetches = 4,        ///< The reply holds what was there. On a `check`, those to the rest will.
    has_shape = 8,      ///< A Shape follows. Otherwise the target is `size` bytes.
    wants_bodies = 16,  ///< For a `get`.
  };

  void write(std::byte* frame) const noexcept {
    store_fields(frame, kind, request, op, element, static_cast<std::uint32_t>(flags | size << 8), key,
                 offset);
  }

  FrameKind kind = FrameKind::request;
  Request request;
  Operator op;
  Element element;
  std::uint32_t flags : 8;
  std::uint32_t size : 24;
  RegionKey key;
  std::uint64_t offset;  ///< For a `notice`, its tag.
};

struct RequestShape {
  std::uint64_t length;
  std::int64_t stride;
  std::uint64_t count;
};

/// What follows the header of a `watch`. The answer is a ControlFrame of kind `watched`.
struct WatchRequest {
  std::uint64_t mask;
  std::uint64_t value;
  Ticket ticket;
};

enum class Verdict : std::uint8_t { done, stale_key, out_of_range, denied, invalid, no_memory, guard_broken };

/// For `reply`, which data may follow, and for `refused`.
struct ReplyHeader {
  void write(std::byte* frame) const noexcept {
    store_fields(frame, kind, verdict, ends_request, std::uint8_t{}, std::uint32_t{}, size, key);
  }

  FrameKind kind = FrameKind::reply;
  Verdict verdict = Verdict::done;
  std::uint8_t ends_request = 1;
  std::array<std::byte, 5> unused{};
  std::uint64_t size = 0;  ///< How much of the requested data this stands for, even if it is refused.
  RegionKey key{};         ///< For `refused`. None stands for any region.
};

static_assert(sizeof(RequestHeader) == header_size && sizeof(ReplyHeader) == header_size);

/// `bad_frame` for a number that is no verdict.
[[nodiscard]] constexpr Errc outcome_of(std::uint64_t verdict) noexcept {
  constexpr std::array outcomes{Errc::ok,      Errc::stale_key, Errc::out_of_range, Errc::denied,
                                Errc::invalid, Errc::no_memory, Errc::peer_failed};
  return verdict < outcomes.size() ? outcomes[verdict] : Errc::bad_frame;
}

}  // namespace weft::fabric
