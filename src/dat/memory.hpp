#pragma once

#include "dat/adapter.hpp"
#include "dat/limits.hpp"

namespace weft::dat {

/// What a peer is told of a window. With no privileges, there is none that it may reach.
struct FarWindow {
  fabric::RemoteRegion region;
  DAT_VADDR base;
  std::uint64_t privileges;
};

/// Memory under a context, which is uDAPL's 32-bit key.
struct Window : Pinned {
  Window(Station& its_station, const Zone& its_zone, MutableBytes its_memory, DAT_VA_TYPE addressing,
         DAT_MEM_PRIV_FLAGS its_privileges);
  /// No peer touches the memory after this.
  ~Window();

  /// Empty unless the range is inside.
  [[nodiscard]] std::optional<MutableBytes> locate(DAT_VADDR address, DAT_VLEN length) const noexcept {
    if (address < base || !fits(address - base, length, memory.size())) return std::nullopt;
    return memory.subspan(address - base, length);
  }

  /// Exposes the memory when a peer first asks, so that only what is reached from afar is ever pinned.
  [[nodiscard]] static FarWindow describe(Station& station, DAT_RMR_CONTEXT context, const Zone* zone);

  Station& station;
  const Zone& zone;
  const MutableBytes memory;
  const DAT_VADDR base;  ///< The address that programs give its first byte.
  const DAT_MEM_PRIV_FLAGS privileges;
  DAT_LMR_CONTEXT context = 0;
  bool is_local = false;  ///< That of a local region, which segments may name.
  bool has_had_receives = false;
  std::optional<fabric::RemoteRegion> exposed;
};

/// The local memory of one transfer.
class Segments final : public fabric::Layout {
 public:
  enum class Use : std::uint8_t { source, read_into, receive_into };

  /// Checks that each lies in a region of that zone.
  void assign(Station& station, const Zone* zone, DAT_COUNT count, const DAT_LMR_TRIPLET* triplets, Use use);

  [[nodiscard]] std::size_t size() const noexcept { return size_; }
  /// It is good while this object stays in place.
  [[nodiscard]] fabric::Buffer buffer() const noexcept {
    return {count_ == 0 ? nullptr : pieces_[0].start, size_, count_ > 1 ? this : nullptr};
  }
  [[nodiscard]] bool lie_in(const Window& window) const noexcept;

  void gather(const std::byte* base, std::size_t offset, MutableBytes to) const noexcept override;
  void scatter(std::byte* base, std::size_t offset, Bytes from) const noexcept override;

 private:
  struct Piece {
    std::byte* start;
    DAT_SEG_LENGTH size;
    DAT_LMR_CONTEXT context;
  };

  template <class Visitor>
  void for_each_part(std::size_t offset, std::size_t size, const Visitor& visit) const noexcept;

  std::size_t count_ = 0;
  std::size_t size_ = 0;
  std::array<Piece, most_segments> pieces_;
};

}  // namespace weft::dat
