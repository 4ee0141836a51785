#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "base/processor.hpp"
#include "fabric/buffer.hpp"

// Copies to and from memory that another core uses too. Between cores that share a cache, nothing beats
// memcpy. Between chiplets or sockets other loops do, severalfold. The scheduler and a hypervisor change
// which holds, so a few of the copies are timed.
namespace weft::fabric {

/// Straight to main memory where the processor can, since an ordinary store first takes its line back from
/// the last reader. Later stores stay behind it.
void copy_past_cache(std::byte* to, const std::byte* from, std::size_t size) noexcept;
/// Whether so much data would only push all else out of the cache before anybody reads it. In a crowd,
/// several processes share each core's part of that.
[[nodiscard]] inline bool outgrows_cache(std::size_t size, bool is_crowded) noexcept {
  return size >= 256 * kib && size >= last_cache_size() / (is_crowded ? 8 : 4);
}
/// Several parts side by side, since the processor fetches only so far ahead in each.
void copy_interleaved(std::byte* to, const std::byte* from, std::size_t size) noexcept;

/// What some work costs for each byte, or zero until that is known.
class CostEstimate {
 public:
  // An interruption or a page fault only ever adds time, so it falls faster than it rises.
  void note(float cost) noexcept {
    cost_ = cost_ == 0 ? cost : std::min((cost_ + 3 * cost) / 4, cost_ * 1.25F);
  }
  [[nodiscard]] float get() const noexcept { return cost_; }

 private:
  float cost_ = 0;
};

enum class CopyLoop : std::uint8_t { plain, interleaved, past_cache };

/// Keeps to the fastest loop, and tries the others now and then.
class CopyChooser {
 public:
  struct Choice {
    CopyLoop loop;
    bool is_timed;
  };
  /// How many times faster than the plain loop another must be. One with no margin is never tried.
  struct Margins {
    float interleaved = 0;
    float past_cache = 0;
  };

  explicit CopyChooser(Margins margins) noexcept : margins_{1, margins.interleaved, margins.past_cache} {}

  [[nodiscard]] Choice next() noexcept;
  /// What a timed copy took, in any unit for each byte.
  void note(CopyLoop loop, float cost) noexcept;
  [[nodiscard]] float cost() const noexcept { return costs_[leader_].get(); }

 private:
  static constexpr std::uint8_t loops = 3;

  std::array<float, loops> margins_;
  std::array<CostEstimate, loops> costs_;
  std::uint32_t copies_ = 0;
  std::uint8_t leader_ = 0;
  std::uint8_t last_tried_ = 0;
};

class SharedCopier {
 public:
  /// The lines of a shorter run are all fetched side by side anyway.
  static constexpr std::size_t smallest_block = 3 * kib;

  /// Fills `room`, which another core has read before, as Buffer::read() does.
  void put(MutableBytes room, const Buffer& data, std::size_t offset = 0) noexcept {
    room.size() < smallest_block ? data.read(offset, room) : put_block(room, data, offset);
  }
  /// Takes bytes that another core has just written, as Buffer::write() does.
  void get(const Buffer& data, std::size_t offset, Bytes bytes) noexcept {
    bytes.size() < smallest_interleaved || !data.is_contiguous() ? data.write(offset, bytes)
                                                                 : get_block(data.base + offset, bytes);
  }
  /// Nanoseconds for each byte that get() takes, or zero until known.
  [[nodiscard]] float cost_of_getting() const noexcept { return gets_.cost(); }

 private:
  static constexpr std::size_t smallest_interleaved = 8 * kib;
  static constexpr std::size_t smallest_staged = 4 * kib;

  void put_block(MutableBytes room, const Buffer& data, std::size_t offset) noexcept;
  void get_block(std::byte* to, Bytes from) noexcept;

  // A copy that is a little faster by itself can slow the whole transfer. One past the cache slows the
  // reader.
  CopyChooser puts_{{.past_cache = 1.5F}};
  CopyChooser gets_{{.interleaved = 1.3F}};
};

}  // namespace weft::fabric
