#include "fabric/shared_writer.hpp"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include <algorithm>
#include <atomic>
#include <bit>
#include <chrono>

namespace weft::fabric {
namespace {

// Primes, so that they do not keep step with the pieces of a message.
constexpr std::uint32_t copies_between_timings = 7;
constexpr std::uint32_t copies_between_trials = 37 * copies_between_timings;
// Going past the cache also slows the reader a little, which the writer does not see.
constexpr float margin = 1.5F;

constexpr std::size_t index_of(Stores stores) noexcept { return static_cast<std::size_t>(stores); }

}  // namespace

void copy_past_cache(std::byte* to, const std::byte* from, std::size_t size) noexcept {
#ifdef __SSE2__
  std::size_t done = std::min(-std::bit_cast<std::uintptr_t>(to) % cache_line, size);
  copy_bytes(to, from, done);
  for (; done + cache_line <= size; done += cache_line) {
#pragma GCC unroll 4
    for (std::size_t part = 0; part < cache_line; part += sizeof(__m128i))
      _mm_stream_si128(reinterpret_cast<__m128i*>(to + done + part), load<__m128i>(from + done + part));
  }
  copy_bytes(to + done, from + done, size - done);
  _mm_sfence();
#else
  copy_bytes(to, from, size);
#endif
}

StoreChooser::Choice StoreChooser::next() noexcept {
  if (++copies_ % copies_between_timings != 0) return {best_, false};
  const Stores other = best_ == Stores::into_cache ? Stores::past_cache : Stores::into_cache;
  const bool is_trial =
      copies_ % copies_between_trials == 0 || (costs_[index_of(other)] == 0 && costs_[index_of(best_)] != 0);
  return {is_trial ? other : best_, true};
}

void StoreChooser::note(Stores stores, float cost) noexcept {
  // An interruption or a page fault only ever adds time, so an estimate falls faster than it rises.
  float& estimate = costs_[index_of(stores)];
  estimate = estimate == 0 ? cost : std::min((estimate + 3 * cost) / 4, estimate * 1.25F);
  const auto [into_cache, past_cache] = costs_;
  best_ = past_cache != 0 && into_cache > margin * past_cache ? Stores::past_cache : Stores::into_cache;
}

void SharedWriter::write_block(MutableBytes room, const Buffer& data, std::size_t offset) noexcept {
  if (data.is_contiguous()) return copy(room, data.base + offset);
  // Small stores would wait for their lines one by one.
  alignas(cache_line) std::array<std::byte, 8 * kib> staging;
  for (std::size_t done = 0; done < room.size(); done += staging.size()) {
    const std::size_t size = std::min(staging.size(), room.size() - done);
    data.read(offset + done, {staging.data(), size});
    copy(room.subspan(done, size), staging.data());
  }
}

void SharedWriter::copy(MutableBytes to, const std::byte* from) noexcept {
  using Stopwatch = std::chrono::steady_clock;
  const auto [stores, is_timed] = to.size() < smallest_block ? StoreChooser::Choice{} : chooser_.next();
  const Stopwatch::time_point start = is_timed ? Stopwatch::now() : Stopwatch::time_point{};
  (stores == Stores::past_cache ? copy_past_cache : copy_bytes)(to.data(), from, to.size());
  if (!is_timed) return;
  std::atomic_thread_fence(std::memory_order_seq_cst);  // The last stores are still under way.
  chooser_.note(stores,
                static_cast<float>((Stopwatch::now() - start).count()) / static_cast<float>(to.size()));
}

}  // namespace weft::fabric
