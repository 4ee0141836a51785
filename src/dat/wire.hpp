#pragma once

#include "fabric/envelope.hpp"

// What two stations say to each other. Each connection has a number at either end, and every message's
// source is the receiver's number for it.
namespace weft::dat {

/// For requests to connect: the version, the qualifier, the caller's Terminal, its engine's address, its IP
/// address and its private data.
inline constexpr std::uint64_t lobby_context = 0;
/// For a connection's signals. A signal is the tag of its message.
inline constexpr std::uint64_t signal_context = 1;
/// Each later context is that of a receive queue, and its tags are Labels.
inline constexpr std::uint64_t last_fixed_context = signal_context;

/// Later ones may add to the end of a message, and add signals.
inline constexpr std::uint32_t wire_version = 1;

enum class Signal : std::uint8_t {
  accept,    ///< A Terminal and private data.
  ready,     ///< The caller has heard that.
  question,  ///< The context of a window.
  answer,    ///< That context, and a FarWindow.
  // Nothing follows any of these from the side that sent it.
  reject,  ///< By the program, with private data.
  nobody,  ///< No service point takes the request.
  goodbye,
  broken,
};

/// Where one end of a connection is reached.
struct Terminal {
  std::uint64_t inbox;  ///< The context of its receive queue.
  std::int64_t number;
};

/// A send has a blank one. A write with immediate data is followed by an empty message with a full one.
struct Label {
  std::uint64_t immediate : 32;
  std::uint64_t written : 31;
  std::uint64_t is_write : 1;
};

[[nodiscard]] constexpr fabric::Pattern anything_in(std::uint64_t context,
                                                    std::int32_t source = fabric::any_source) noexcept {
  return {context, 0, UINT64_MAX, source};
}

}  // namespace weft::dat
