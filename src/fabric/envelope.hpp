#pragma once

#include <cstdint>

namespace weft::fabric {

/// An engine's own name for another engine, or for itself. Peers are numbered from zero as they are added.
enum class PeerId : std::uint32_t {};
inline constexpr PeerId no_peer{0xFFFF'FFFF};
inline constexpr PeerId every_peer{0xFFFF'FFFE};

/// What a message is matched by. The face decides what the three numbers mean.
struct Envelope {
  std::uint64_t context;
  std::uint64_t tag;
  std::int32_t source;  ///< Not negative, or `stamped_source`.
};

inline constexpr std::int32_t any_source = -1;
/// For strangers, who have no numbering in common: the receiver puts its own PeerId for the sender there.
inline constexpr std::int32_t stamped_source = INT32_MIN + 1;

struct Pattern {
  std::uint64_t context;
  std::uint64_t tag;
  std::uint64_t ignore;  ///< The bits of the tag that do not matter.
  std::int32_t source;
  /// The same for the context's lower half, where a face may then carry a value beside a whole tag.
  std::uint32_t context_ignore = 0;

  [[nodiscard]] bool matches(const Envelope& envelope) const noexcept {
    return (envelope.context | context_ignore) == (context | context_ignore) &&
           ((envelope.tag ^ tag) & ~ignore) == 0 && (envelope.source == source || source == any_source);
  }
};

}  // namespace weft::fabric
