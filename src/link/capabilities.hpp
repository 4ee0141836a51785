#pragma once

#include <cstdint>

#include "base/error.hpp"
#include "base/wire.hpp"

namespace weft::link {

/// Every link carries a frame of this size.
inline constexpr std::uint32_t smallest_max_frame = 64;

/// What one end of a connection can do. On the wire the record starts with its size, and new fields
/// go at its end. The defaults are the safe values, which stand in for fields that an older peer lacks.
struct Capabilities {
  std::uint32_t max_frame = smallest_max_frame;
  /// The largest body that Connection::send_body() takes. Zero if the link has no bodies.
  std::uint32_t max_body = 0;
  /// The largest message that is better sent at once than after asking.
  std::uint32_t eager_limit = 0;
  /// How many bytes of such messages this end holds for the other.
  std::uint32_t eager_credit = 0;
  /// Connection::copy_from() and copy_to() are worth trying.
  bool direct_copy = false;
  /// Connection::share() works.
  bool shares_memory = false;
  /// What Connection::start_native() can do.
  bool native_put = false;
  bool native_get = false;
  bool native_atomics = false;
  /// Connection::skip_body() and copy_bodies() work, so a body may lie in memory that its owner can take
  /// back.
  bool loose_bodies = false;

  friend bool operator==(const Capabilities&, const Capabilities&) = default;
};

void encode(const Capabilities& capabilities, WireWriter& out);
[[nodiscard]] Result<Capabilities> decode_capabilities(WireReader& in);

/// What both ends can do.
[[nodiscard]] Capabilities negotiate(const Capabilities& one, const Capabilities& other) noexcept;

}  // namespace weft::link
