#pragma once

#include <algorithm>
#include <bit>
#include <new>
#include <vector>

#include "base/list.hpp"
#include "fabric/envelope.hpp"

namespace weft::fabric {

/// Traffic is mostly matched in order, so a queue looks at this many items before it turns to an index.
inline constexpr int short_scan = 4;
inline constexpr std::size_t run_of_tags = 256;

/// Which parts of an envelope a pattern looks at. Patterns of one shape can share a hash table.
struct Shape {
  std::uint64_t ignore = 0;
  std::uint32_t context_ignore = 0;
  bool any_source = false;

  [[nodiscard]] static Shape of(const Pattern& pattern) noexcept {
    return {pattern.ignore, pattern.context_ignore, pattern.source == fabric::any_source};
  }

  /// Equal for a pattern of this shape and every envelope that it matches. Consecutive tags, which
  /// programs tend to use together, get consecutive values, so that a long queue is still read in order.
  template <class PatternOrEnvelope>
  [[nodiscard]] std::uint64_t hash(const PatternOrEnvelope& key) const noexcept {
    constexpr std::uint64_t odd = 0x9E37'79B9'7F4A'7C15;
    const std::uint64_t source = any_source ? 0 : static_cast<std::uint32_t>(key.source);
    const std::uint64_t origin = (key.context | context_ignore) * odd + source;
    const std::uint64_t tag = key.tag & ~ignore;
    const std::uint64_t mixed = (std::rotl(origin * odd, 32) + tag / run_of_tags) * odd;
    return std::rotl((mixed ^ mixed >> 32) * odd, 32) + tag % run_of_tags;
  }

  friend bool operator==(const Shape&, const Shape&) = default;
};

/// A hash table whose chains keep the order of insertion, which is the order of matching.
template <class T, Hook<T> T::* hook>
class Buckets {
 public:
  using Chain = List<T, hook>;

  [[nodiscard]] Chain& operator[](std::uint64_t hash) noexcept { return chains_[hash & mask_]; }
  [[nodiscard]] bool is_too_small_for(std::size_t items) const noexcept { return items > most_items_; }

  /// Empties the table. Without the memory for more chains, they just get longer.
  void resize_for(std::size_t items) {
    const std::size_t wanted = std::bit_ceil(items | run_of_tags);
    try {
      chains_.assign(wanted, Chain{});
    } catch (const std::bad_alloc&) {
      chains_.assign(std::max(chains_.size(), 2 * run_of_tags), Chain{});
    }
    most_items_ = 2 * wanted;
    mask_ = chains_.size() - 1;
  }

 private:
  std::vector<Chain> chains_;
  std::size_t mask_ = 0;
  std::size_t most_items_ = 0;
};

}  // namespace weft::fabric
