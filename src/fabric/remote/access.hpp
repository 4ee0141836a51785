#pragma once

#include <optional>

#include "base/shared_lock.hpp"
#include "fabric/arithmetic/kernel.hpp"
#include "fabric/operation.hpp"
#include "fabric/remote/span.hpp"

namespace weft::fabric {

/// Names a region at its owner. It is mostly random, so one that is stale or made up finds nothing.
enum class RegionKey : std::uint64_t { none = 0 };

/// What a peer needs to reach a region. It is plain data: send it in a message.
struct RemoteRegion {
  RegionKey key = RegionKey::none;
  std::uint64_t size = 0;
  std::uint64_t native_key = 0;  ///< Zero unless a link reaches the memory by itself.
};

struct RegionOptions {
  bool is_writable = true;
  /// Offsets are addresses, and only ranges given to Engine::attach() can be reached.
  bool is_sparse = false;
  /// Peers may watch its words. No link then reaches it by itself, since the engine must see every change.
  bool is_watchable = false;
  /// For memory that other processes map and update too: every update holds this lock.
  /// Without one, updates are atomic towards each other, and an update of one aligned element of 4 or 8
  /// bytes is also an atomic instruction.
  SharedLock* guard = nullptr;
  /// If not, a `get` and an update that fetches are denied.
  bool is_readable = true;
  /// For a face whose users choose their keys. Peers then know no native key, so no link is given the memory.
  RegionKey key = RegionKey::none;
};

/// An operation on a peer's region, or on this engine's own. The owner's application takes no part.
///
/// Accesses to one peer take effect in the order posted, except that a `get` may see later ones that are not
/// fenced. They are not ordered with messages. One that the owner refuses ends with `stale_key`,
/// `out_of_range`, `denied`, `invalid` or `no_memory`, and has changed nothing unless the memory was
/// withdrawn while it was under way. A broken guard gives `peer_failed`, though the peer lives.
struct Access : Operation {
  enum class Kind : std::uint8_t {
    put,           ///< From `source`.
    get,           ///< Into `result`.
    update,        ///< target = source op target, an element at a time. See operands_of().
    compare_swap,  ///< `source` holds the new element and then the expected one. It always fetches.
    flush,         ///< Done when all earlier accesses to the peer are. See `is_confirmed`.
    watch,  ///< Done when the aligned word at the offset, under `mask`, is `value`. It holds up nothing.
  };

  [[nodiscard]] bool returns_data() const noexcept {
    return kind == Kind::get || kind == Kind::compare_swap || (kind == Kind::update && fetches);
  }

  Kind kind = Kind::put;
  /// For `update` and `compare_swap`. Each block of the target holds whole elements, size_of() apart.
  Operator op = Operator::replace;
  Element element = Element::uint8;
  bool fetches = false;  ///< An `update` puts what was there into `result`.
  /// An access that returns no data is done once its source may be reused, unless this is set. A refusal is
  /// then the outcome of the next flush that names the region, or that names none.
  bool is_confirmed = false;
  bool is_fenced = false;  ///< It starts when all earlier accesses to the peer are done.

  PeerId peer = no_peer;
  RemoteRegion region;
  Span target;
  /// Their bytes from these offsets on go with the target's, in order.
  Buffer source;
  Buffer result;
  std::size_t source_offset = 0;
  std::size_t result_offset = 0;

  /// For a `put`: once its data is in place, the owner gets an empty message with this tag, whose context is
  /// the region's key and whose source is the owner's PeerId for us.
  std::optional<std::uint64_t> notice;
  std::uint64_t mask = 0;
  std::uint64_t value = 0;

  // The engine's own.
  enum class Stage : std::uint8_t { queued, pouring, poured, sent, native };
  Stage stage;
  Errc verdict;
  bool wants_reply;
  bool uses_bodies;
  std::uint32_t replies_due;
  std::uint64_t sent;
  std::uint64_t answered;
  Ticket ticket;
  Hook<Access> hook;
};

}  // namespace weft::fabric
