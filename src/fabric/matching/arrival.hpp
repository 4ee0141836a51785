#pragma once

#include <array>

#include "fabric/operation.hpp"

namespace weft::fabric {

/// A message that came before its receive. A backlog costs one of these for each message.
struct Arrival {
  enum class Kind : std::uint8_t {
    whole,    ///< All its data is here.
    filling,  ///< Its data is on the way.
    offered,  ///< The sender keeps the data until asked.
    lost,     ///< The sender ended in mid-message.
  };
  struct Offer {
    Ticket ticket;
    std::uint64_t address;
  };
  static constexpr std::size_t inline_capacity = sizeof(Offer);

  [[nodiscard]] MessageInfo info() const noexcept { return {envelope, size, peer}; }
  [[nodiscard]] bool owns_heap() const noexcept { return kind != Kind::offered && size > inline_capacity; }
  [[nodiscard]] std::byte* data() noexcept { return size > inline_capacity ? heap : small.data(); }

  Envelope envelope;
  std::size_t size;
  PeerId peer;
  Kind kind;
  bool is_indexed_first;
  bool is_indexed_second;
  union {
    Offer offer;
    std::byte* heap;
    std::array<std::byte, inline_capacity> small;
  };
  Hook<Arrival> hook;
  Hook<Arrival> first_index_hook;
  Hook<Arrival> second_index_hook;
};
static_assert(sizeof(Arrival) == 104, "with its share of the indexes, an envelope must stay under 128 bytes");

}  // namespace weft::fabric
