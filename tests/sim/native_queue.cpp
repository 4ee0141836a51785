#include "sim/native_queue.hpp"

#include <algorithm>
#include <atomic>

namespace weft::sim {

void NativeQueue::start(const link::NativeAccess& access) {
  // Some are much slower than any frame, so that each can overtake the other.
  const Duration extra = network_.dice.percent(30) ? 30 * Network::tick : Duration::zero();
  under_way_.push_back({.access = access, .due = network_.after_a_delay() + extra});
}

void NativeQueue::take_effect() {
  network_.events += under_way_.size();
  for (; in_effect_ < under_way_.size() && under_way_[in_effect_].due <= network_.clock.now(); ++in_effect_) {
    Entry& entry = under_way_[in_effect_];
    entry.outcome = perform(entry);
    entry.due = network_.after_a_delay();
  }
}

bool NativeQueue::has_outcome() const noexcept {
  return in_effect_ != 0 && under_way_.front().due <= network_.clock.now();
}

Errc NativeQueue::finish() {
  const Entry entry = std::move(under_way_.front());
  under_way_.pop_front();
  --in_effect_;
  if (entry.access.result != nullptr) std::ranges::copy(entry.fetched, entry.access.result);
  return entry.outcome;
}

Errc NativeQueue::perform(Entry& entry) {
  using Kind = link::NativeAccess::Kind;
  const link::NativeAccess& access = entry.access;
  const auto found = network_.registrations_.find(access.key);
  if (found == network_.registrations_.end() || found->second.owner != owner_) return Errc::stale_key;
  const auto& [owner, memory, is_writable] = found->second;
  if (access.kind != Kind::get && !is_writable) return Errc::denied;
  if (!fits(access.offset, access.size, memory.size())) return Errc::out_of_range;

  std::byte* place = memory.data() + access.offset;
  if (access.kind == Kind::put) {
    copy_bytes(place, access.source, access.size);
    network_.traffic.put_natively += access.size;
  } else if (access.kind == Kind::get) {
    entry.fetched.assign(place, place + access.size);
    network_.traffic.got_natively += access.size;
  } else if (std::bit_cast<std::uintptr_t>(place) % sizeof(std::uint64_t) != 0) {
    return Errc::invalid;
  } else {
    const std::atomic_ref word(*reinterpret_cast<std::uint64_t*>(place));
    const auto operand = load<std::uint64_t>(access.source);
    auto seen = access.kind == Kind::add ? word.fetch_add(operand) : load<std::uint64_t>(access.source + 8);
    if (access.kind == Kind::compare_swap) word.compare_exchange_strong(seen, operand);
    entry.fetched = WireWriter().put(seen).take();
    network_.traffic.updated_natively += access.size;
  }
  return Errc::ok;
}

}  // namespace weft::sim
