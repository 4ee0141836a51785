#pragma once

#include "fabric/operation.hpp"
#include "link/link.hpp"

// The frames that engines exchange. Each starts with its kind.
//
// A small message goes at once, as `eager` and as many `more` as it needs, if the receiver has credit for it.
// Any other is offered, and the sender keeps the data:
//
//     sender                      receiver
//     offer                  ->   matched, now or later
//                            <-   pull (a range, and where it may be placed)
//     data..., or placed     ->   copies another range itself, if the link lets it
//                            <-   taken
namespace weft::fabric {

enum class FrameKind : std::uint8_t {
  eager = 1,
  more,
  offer,
  data,
  pull,
  placed,
  taken,
  withdraw,   ///< The sender would like an offer back.
  withdrawn,  ///< It was not matched, and is forgotten.
  credit,
  wake,  ///< Says nothing, but ends the receiver's sleep.
  goodbye,
  ping,  ///< Its `pong` comes after the `pull` or `taken` of every earlier offer that found a receive.
  pong,
  request,  ///< From here on, see remote/frames.hpp.
  reply,
  refused,
  watched,
};

/// Headers are read and written a field at a time. A copy of the whole would go through the stack, and
/// loading that back waits until the frame before has reached the other core.
template <class... Fields>
void store_fields(std::byte* frame, Fields... fields) noexcept {
  ((store(frame, fields), frame += sizeof fields), ...);
}

struct EagerHeader {
  static constexpr std::size_t largest_size = (1U << 24) - 1;

  [[nodiscard]] static EagerHeader of(FrameKind kind, const Envelope& envelope, std::size_t size) noexcept {
    return {static_cast<std::uint32_t>(kind) | static_cast<std::uint32_t>(size << 8), envelope.source,
            envelope.context, envelope.tag};
  }
  [[nodiscard]] static EagerHeader read(const std::byte* frame) noexcept {
    return {load<std::uint32_t>(frame), load<std::int32_t>(frame + offsetof(EagerHeader, source)),
            load<std::uint64_t>(frame + offsetof(EagerHeader, context)),
            load<std::uint64_t>(frame + offsetof(EagerHeader, tag))};
  }
  void write(std::byte* frame) const noexcept { store_fields(frame, kind_and_size, source, context, tag); }

  [[nodiscard]] std::size_t size() const noexcept { return kind_and_size >> 8; }
  [[nodiscard]] Envelope envelope() const noexcept { return {context, tag, source}; }

  std::uint32_t kind_and_size;  ///< The size is that of the whole message.
  std::int32_t source;
  std::uint64_t context;
  std::uint64_t tag;
};

struct OfferFrame {
  EagerHeader header;  ///< With no size.
  std::uint64_t size;
  Ticket send;
  std::uint64_t address;  ///< Zero unless the data is contiguous and the link copies directly.
};

/// For `data`. A `more` has only the kind: it continues the last `eager`.
struct DataHeader {
  void write(std::byte* frame) const noexcept {
    store_fields(frame, static_cast<std::uint64_t>(kind), receive, offset);
  }

  FrameKind kind;
  std::array<std::byte, 7> unused{};
  Ticket receive;
  std::uint64_t offset;
};

/// All the other kinds, each with the fields that it needs.
struct ControlFrame {
  FrameKind kind;
  std::uint8_t wants_bodies = 0;  ///< For `pull`: nonzero if the receiver's memory is contiguous.
  std::array<std::byte, 6> unused{};
  Ticket send;
  Ticket receive;
  std::uint64_t offset;
  std::uint64_t length;
  std::uint64_t address;  ///< For `pull`: where the message starts, or zero if it must come in frames.
};

inline constexpr std::size_t header_size = link::aligned_header;
static_assert(sizeof(EagerHeader) == header_size && sizeof(DataHeader) == header_size);
static_assert(sizeof(OfferFrame) == 48 && sizeof(ControlFrame) == 48);

}  // namespace weft::fabric
