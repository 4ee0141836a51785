#pragma once

#include <array>
#include <cstdint>

#include "fabric/buffer.hpp"

namespace weft::fabric {

enum class Stores : std::uint8_t { into_cache, past_cache };

/// Like memcpy, but straight to main memory where the processor can. Later stores stay behind it.
void copy_past_cache(std::byte* to, const std::byte* from, std::size_t size) noexcept;

/// An ordinary store first takes its line back from the core that read it last. Between cores that share
/// a cache nothing is faster, but between chiplets or sockets the way through main memory is, severalfold.
/// The scheduler and a hypervisor change which holds, so this keeps timing a few of the copies.
class StoreChooser {
 public:
  struct Choice {
    Stores stores;
    bool is_timed;
  };

  [[nodiscard]] Choice next() noexcept;
  /// What a timed copy took, in any unit for each byte.
  void note(Stores stores, float cost) noexcept;

 private:
  std::array<float, 2> costs_{};  // By Stores. Zero until known.
  std::uint32_t copies_ = 0;
  Stores best_ = Stores::into_cache;
};

/// Fills memory that another core is about to read.
class SharedWriter {
 public:
  /// As Buffer::read().
  void write(MutableBytes room, const Buffer& data, std::size_t offset = 0) noexcept {
    room.size() < smallest_block ? data.read(offset, room) : write_block(room, data, offset);
  }

 private:
  // The lines of a shorter run are all fetched side by side.
  static constexpr std::size_t smallest_block = 4 * kib;

  void write_block(MutableBytes room, const Buffer& data, std::size_t offset) noexcept;
  void copy(MutableBytes to, const std::byte* from) noexcept;

  StoreChooser chooser_;
};

}  // namespace weft::fabric
