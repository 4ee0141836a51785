#pragma once

#include "fabric/address.hpp"
#include "fabric/envelope.hpp"
#include "ofi/addressing/name.hpp"

// How libfabric's endpoints are laid over an engine's messages.
//
// A domain is an engine. Each receive context is a numbered *mailbox* in it, and each pair of endpoints that
// talk has a numbered *route* on either side. A message's context names the mailbox, and its source is the
// receiver's number for the route. Endpoints learn those numbers from *letters*, which are messages too:
//
//     connectionless                      connected
//     hello     ->                        connect   ->   the passive endpoint
//               <-   welcome                        <-   accept or reject, through that
//                                         ready     ->   the endpoint that accepted
//
// Either may say `farewell`. The answer, `last_word`, tells it that nothing more is on its way.
namespace weft::ofi {

/// A letter is addressed to a route, but `hello` to an endpoint.
enum class Subject : std::uint32_t {
  hello,
  welcome,
  connect,
  accept,
  reject,
  ready,
  farewell,
  last_word,
  access
};

/// What an endpoint says of itself, at its door and in letters.
struct Card {
  [[nodiscard]] Blob write() const;
  [[nodiscard]] static std::optional<Card> read(Bytes bytes);

  fabric::Address engine;
  Name name;
  std::uint32_t endpoint = 0;  ///< Zero for a passive one.
  std::uint32_t first_mailbox = 0;
  std::uint32_t mailboxes = 0;
  std::uint32_t route = 0;       ///< Its own number for the route to the reader.
  bool counts_accesses = false;  ///< It wants an `access` letter after each one.
  Blob private_data;
  std::vector<Name> all_names;  ///< Empty if it has just the one.
};

/// The body of a `farewell`, and of its `last_word`: where messages may still be left.
struct Mailboxes {
  std::uint32_t endpoint;
  std::uint32_t count;
};

/// The body of an `access` letter, which follows an access to the memory of the reader's domain.
struct AccessNews {
  std::uint64_t flags;  ///< As the target's completion has them.
  std::uint64_t key;
  std::uint64_t address;
  std::uint64_t size;
  std::uint64_t data;
  std::uint64_t mailbox_index;
};

enum class Lane : std::uint8_t {
  untagged,
  tagged,
  long_data,  ///< Empty messages whose tag is the completion data of a tagged one that follows.
};

/// The lower half of a context. Matching ignores it, so it says what completion data a message has.
/// An untagged message has the data as its tag, and any note but `none`.
namespace note {

inline constexpr std::uint32_t none = 0;
/// Below this, a note is the data plus one. From here on, it is the note of a `long_data` message.
inline constexpr std::uint32_t first_ticket = 1U << 31;

}  // namespace note

inline constexpr std::uint64_t letter_context = 0;

/// Endpoints are numbered from 1, and own the mailboxes from here on.
[[nodiscard]] constexpr std::uint32_t first_mailbox_of(std::uint32_t endpoint) noexcept {
  return endpoint * limits::contexts;
}
inline constexpr std::uint32_t last_endpoint = (1U << 30) / limits::contexts - 1;

[[nodiscard]] constexpr std::uint64_t context_of(std::uint32_t mailbox, Lane lane,
                                                 std::uint32_t note = 0) noexcept {
  return std::uint64_t{mailbox} << 34 | std::uint64_t{static_cast<std::uint8_t>(lane)} << 32 | note;
}

}  // namespace weft::ofi
