#include "fabric/remote/regions.hpp"

#include <atomic>
#include <bit>

#include "base/key.hpp"
#include "fabric/remote/responder.hpp"

namespace weft::fabric {

bool Region::attach(MutableBytes range) {
  const auto start = std::bit_cast<std::uint64_t>(range.data());
  const auto next = ranges_.lower_bound(start);
  if (next != ranges_.end() && (next->first == start || next->first - start < range.size())) return false;
  if (next != ranges_.begin() && start - std::prev(next)->first < std::prev(next)->second) return false;
  ranges_.emplace_hint(next, start, range.size());
  return true;
}

bool Region::detach(const void* start) { return ranges_.erase(std::bit_cast<std::uint64_t>(start)) != 0; }

// Ranges that touch count as one.
bool Region::covers(std::uint64_t start, std::uint64_t length) const noexcept {
  auto range = ranges_.upper_bound(start);
  if (length == 0 || range == ranges_.begin()) return length == 0;
  for (--range; range != ranges_.end() && range->first <= start; ++range) {
    if (fits(start - range->first, length, range->second)) return true;
    const std::uint64_t end = range->first + range->second;
    if (end < start) return false;
    length -= end - std::exchange(start, end);
  }
  return false;
}

std::optional<Place> Region::locate_in_ranges(const Span& span) const noexcept {
  const std::optional<Span::Hull> hull = span.hull();
  if (!hull) return std::nullopt;
  // The blocks may lie in different ranges.
  if (span.length != 0 && !covers(hull->start, hull->length)) {
    for (std::uint64_t block = 0; block < span.count; ++block) {
      if (!covers(span.offset + block * span.stride, span.length)) return std::nullopt;
    }
  }
  return Place{std::bit_cast<std::byte*>(span.offset), span};
}

void Region::add(const Watch& watch) {
  watches_.push_back(watch);
  answer_watches();
}

void Region::answer_watches() {
  std::erase_if(watches_, [](const Watch& watch) {
    const std::uint64_t word = std::atomic_ref(*reinterpret_cast<std::uint64_t*>(watch.word)).load();
    if ((word & watch.request.mask) != watch.request.value) return false;
    watch.responder->answer_watch(watch.request.ticket, Verdict::done);
    return true;
  });
}

void Region::refuse_watches() {
  for (const Watch& watch : std::exchange(watches_, {})) {
    watch.responder->answer_watch(watch.request.ticket, Verdict::stale_key);
  }
}

void Region::drop_watches_of(const Responder& responder) noexcept {
  std::erase_if(watches_, [&](const Watch& watch) { return watch.responder == &responder; });
}

void Regions::drop_watches_of(const Responder& responder) noexcept {
  for (const std::unique_ptr<Region>& region : slots_) {
    if (region) region->drop_watches_of(responder);
  }
  for (const auto& [key, region] : chosen_) region->drop_watches_of(responder);
}

Region* Regions::find_chosen(RegionKey key) const noexcept {
  const auto found = chosen_.find(key);
  return found != chosen_.end() ? found->second.get() : nullptr;
}

Region* Regions::add(MutableBytes memory, const RegionOptions& options) {
  if (options.key != RegionKey::none) {
    if (find(options.key) != nullptr) return nullptr;
    return chosen_.emplace(options.key, std::make_unique<Region>(options.key, memory, options))
        .first->second.get();
  }
  if (free_.empty()) {
    if (slots_.size() == most_slots) return nullptr;
    slots_.emplace_back();
    free_.reserve(slots_.capacity());
    free_.push_back(slots_.size() - 1);
  }
  const std::uint32_t slot = free_.back();
  const RegionKey key{(make_random<std::uint64_t>() | std::uint64_t{1} << 63) / most_slots * most_slots +
                      slot};
  slots_[slot] = std::make_unique<Region>(key, memory, options);
  free_.pop_back();
  return slots_[slot].get();
}

void Regions::remove(const Region& region) {
  if (chosen_.erase(region.key()) != 0) return;
  free_.push_back(slot_of(region.key()));
  slots_[free_.back()].reset();
}

}  // namespace weft::fabric
