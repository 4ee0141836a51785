#pragma once

#include "link/verbs/memory.hpp"

namespace weft::link::verbs {

/// Memory at a peer, as a device names it.
struct RemoteMemory {
  std::uint64_t address;
  std::uint32_t rkey;
};

/// The regions that a link has opened to its peers, in a table that their devices read. So an initiator can
/// check key, bounds and rights before it posts, with no help from the owner's processor.
class Directory : Pinned {
 public:
  struct Entry {
    /// A read may catch an entry that is being rewritten. So this is the key mixed with the other fields.
    [[nodiscard]] std::uint64_t key() const noexcept { return seal ^ address ^ size ^ rkey; }

    std::uint64_t seal;
    std::uint64_t address;
    std::uint64_t size;
    std::uint32_t rkey;
    std::uint32_t access;
  };

  struct Place {
    [[nodiscard]] RemoteMemory entry_for(std::uint64_t key) const noexcept {
      return {address + index_of(key) * sizeof(Entry), rkey};
    }

    std::uint64_t address;
    std::uint32_t rkey;
    std::uint32_t size;  ///< In entries.
  };

  [[nodiscard]] static std::uint32_t index_of(std::uint64_t key) noexcept { return key & UINT16_MAX; }

  Directory(Memory& memory, Slab table, bool has_atomics) noexcept
      : memory_(memory), table_(std::move(table)), has_atomics_(has_atomics) {}

  [[nodiscard]] Place place() const noexcept;
  /// Returns the key, or zero if there is no room or the memory cannot be registered.
  [[nodiscard]] std::uint64_t add(MutableBytes memory, bool is_writable);
  void remove(std::uint64_t key) noexcept;
  /// Every message carries this count, so that peers know when entries that they have kept may be stale.
  [[nodiscard]] std::uint32_t removals() const noexcept { return removals_; }

 private:
  [[nodiscard]] std::byte* entry_at(std::size_t index) const noexcept {
    return table_.data() + index * sizeof(Entry);
  }

  Memory& memory_;
  Slab table_;
  bool has_atomics_;
  std::vector<Registration> regions_;
  std::uint32_t removals_ = 0;
};

}  // namespace weft::link::verbs
