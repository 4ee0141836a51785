#pragma once

#include <map>
#include <memory>
#include <unordered_map>
#include <vector>

#include "fabric/remote/frames.hpp"

namespace weft::fabric {

class Responder;

/// Memory that peers may reach.
class Region : Pinned {
 public:
  struct Watch {
    Responder* responder;
    std::byte* word;
    WatchRequest request;
  };

  Region(RegionKey key, MutableBytes memory, const RegionOptions& options) noexcept
      : key_(key), memory_(memory), options_(options) {}

  [[nodiscard]] RegionKey key() const noexcept { return key_; }
  [[nodiscard]] Bytes memory() const noexcept { return memory_; }
  [[nodiscard]] const RegionOptions& options() const noexcept { return options_; }

  /// Empty unless all of the span is inside.
  [[nodiscard]] std::optional<Place> locate(const Span& span) const noexcept {
    if (options_.is_sparse) [[unlikely]]
      return locate_in_ranges(span);
    const std::optional<Span::Hull> hull = span.hull();
    if (!hull || !fits(hull->start, hull->length, memory_.size())) return std::nullopt;
    return Place{memory_.data() + span.offset, span};
  }

  /// False if it overlaps a range that is attached, or if none starts there.
  [[nodiscard]] bool attach(MutableBytes range);
  [[nodiscard]] bool detach(const void* start);

  void add(const Watch& watch);
  /// Answers the watches that are satisfied.
  void note_change() {
    if (!watches_.empty()) [[unlikely]]
      answer_watches();
  }
  void refuse_watches();
  void drop_watches_of(const Responder& responder) noexcept;

  std::uint64_t native_key = 0;

 private:
  [[nodiscard]] std::optional<Place> locate_in_ranges(const Span& span) const noexcept;
  [[nodiscard]] bool covers(std::uint64_t start, std::uint64_t length) const noexcept;
  void answer_watches();

  RegionKey key_;
  MutableBytes memory_;
  RegionOptions options_;
  std::vector<Watch> watches_;
  std::map<std::uint64_t, std::uint64_t> ranges_;  // Lengths, by address.
};

class Regions {
 public:
  /// Null if there is no room for another, or the key that was asked for is taken.
  [[nodiscard]] Region* add(MutableBytes memory, const RegionOptions& options);
  void remove(const Region& region);
  void drop_watches_of(const Responder& responder) noexcept;

  [[nodiscard]] Region* find(RegionKey key) const noexcept {
    const std::size_t slot = slot_of(key);
    Region* region = slot < slots_.size() ? slots_[slot].get() : nullptr;
    return region != nullptr && region->key() == key ? region : find_chosen(key);
  }

 private:
  static constexpr std::size_t most_slots = 1U << 20;
  static std::size_t slot_of(RegionKey key) noexcept { return static_cast<std::uint64_t>(key) % most_slots; }
  [[nodiscard]] Region* find_chosen(RegionKey key) const noexcept;

  std::vector<std::unique_ptr<Region>> slots_;
  std::vector<std::uint32_t> free_;
  std::unordered_map<RegionKey, std::unique_ptr<Region>> chosen_;
};

}  // namespace weft::fabric
