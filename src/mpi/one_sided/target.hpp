#pragma once

#include <array>
#include <memory>

#include "fabric/remote/access.hpp"
#include "mpi/common/constants.hpp"

namespace weft::fabric {
class Entry;
}

namespace weft::mpi::one_sided {

/// See ticket_lock.hpp.
struct LockWords {
  std::uint64_t requests = 0;
  std::uint64_t completions = 0;
};

/// An access that the engine has taken and a target's list still holds.
struct Pending : fabric::Access {
  std::uint64_t number;  ///< It grows with each of the window's accesses.
  Hook<Pending> target_hook;
  std::shared_ptr<const void> loan;
  std::array<std::byte, 32> short_source;
};

/// What this rank has opened one target with. From `shared` on, it may access the target.
enum class Hold : std::uint8_t { none, changing, shared, exclusive, unchecked, started };

/// One rank's part of a window, as this rank sees it.
struct alignas(cache_line) Target {
  /// Whether this process has the memory at `base`: it is a neighbour's mapping, or our own.
  bool is_direct = false;
  /// It changes with the engine held, but is read without.
  std::atomic<Hold> hold{Hold::none};
  int rank = 0;
  std::byte* base = nullptr;
  Aint unit = 1;
  fabric::RemoteRegion region;
  /// Null unless the memory is mapped. The engine then stands in for it, even towards our own memory.
  SharedLock* guard = nullptr;
  /// Null unless they are mapped, or our own.
  LockWords* lock_words = nullptr;
  fabric::RemoteRegion lock_region;
  fabric::PeerId peer = fabric::no_peer;

  // Traffic's own.
  bool is_listed = false;
  std::uint64_t last_unconfirmed = 0;  // Only a flush shows that it has taken effect.
  std::uint64_t last_flushed = 0;
  List<Pending, &Pending::target_hook> pending;
};

}  // namespace weft::mpi::one_sided
