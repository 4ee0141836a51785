#pragma once

#include "base/error.hpp"
#include "base/wire.hpp"

namespace weft::link::verbs {

/// What both ends of a connection must keep to. Like Capabilities, it is a size-prefixed record whose new
/// fields go at the end, and whose defaults stand in for those that an older peer lacks.
struct Limits {
  std::uint32_t mtu = 1024;
  std::uint32_t largest_message = 256;   ///< What a receive buffer holds.
  std::uint32_t largest_transfer = 256;  ///< For one read or write.
  std::uint32_t read_depth = 0;          ///< Reads and atomics in flight, in each direction.
};

void encode(const Limits& limits, WireWriter& out);
[[nodiscard]] Result<Limits> decode_limits(WireReader& in);
[[nodiscard]] Limits negotiate(const Limits& one, const Limits& other) noexcept;

}  // namespace weft::link::verbs
