#pragma once

#include "base/wire.hpp"
#include "fabric/remote/access.hpp"

// What clients and servers say to each other. Each letter is one message of the engine, whose tag is its
// head.
//
//     hello    ->                    a version
//              <-  welcome           the Terms
//     request  ->                    a RequestHeader, any Bulk, the method's name, the body
//     cancel   ->                    nothing
//              <-  reply             the body
//              <-  failure           a byte with the ABI's code, and a text
//     ping    <->  pong              nothing
//
// Every request gets one reply or failure, even if it was cancelled. Only then is its number used again.
// A letter of an unknown kind is dropped.
namespace weft::rpc {

inline constexpr std::uint64_t letters_context = 0x6370'7274'6665'77;  // "weftrpc"
inline constexpr std::uint32_t protocol_version = 1;
inline constexpr std::size_t longest_name = 255;
/// No letter but a request or a reply is longer.
inline constexpr std::size_t longest_note = 4 * kib;

enum class Kind : std::uint32_t { hello = 1, welcome, request, cancel, reply, failure, ping, pong };

struct Head {
  std::uint32_t call = 0;
  Kind kind;
};

struct Terms {
  std::uint32_t version = protocol_version;
  std::uint32_t window = 0;  ///< How many unanswered requests a client may have.
  std::uint64_t largest_message = 0;
};

struct RequestHeader {
  std::int64_t nanoseconds_left;
  std::uint32_t name_size;
  std::uint32_t has_bulk;
};

struct Bulk {
  fabric::RemoteRegion source;
  fabric::RemoteRegion sink;
};

inline constexpr std::size_t longest_preface = sizeof(RequestHeader) + sizeof(Bulk) + longest_name;

[[nodiscard]] inline Bytes bytes_in(std::string_view text) noexcept { return std::as_bytes(std::span(text)); }
[[nodiscard]] inline std::string_view text_in(Bytes bytes) noexcept {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

/// Unlike a WireWriter, it keeps the room that `letter` has.
inline void compose(Blob& letter, std::initializer_list<Bytes> parts) {
  letter.clear();
  for (const Bytes part : parts) letter.insert(letter.end(), part.begin(), part.end());
}

}  // namespace weft::rpc
