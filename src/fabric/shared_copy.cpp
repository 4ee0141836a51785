#include "fabric/shared_copy.hpp"

#ifdef __x86_64__
#include <immintrin.h>
#endif

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <chrono>

namespace weft::fabric {
namespace {

// Primes, so that they do not keep step with the pieces of a message.
constexpr std::uint32_t copies_between_timings = 13;
constexpr std::uint32_t copies_between_trials = 23 * copies_between_timings;

void copy_as_chosen(CopyChooser& chooser, std::byte* to, Bytes from) noexcept {
  using Stopwatch = std::chrono::steady_clock;
  constexpr std::array loops{copy_bytes, copy_interleaved, copy_past_cache};
  const auto [loop, is_timed] = chooser.next();
  const Stopwatch::time_point start = is_timed ? Stopwatch::now() : Stopwatch::time_point{};
  loops[static_cast<std::size_t>(loop)](to, from.data(), from.size());
  if (!is_timed) return;
  std::atomic_thread_fence(std::memory_order_seq_cst);  // The last stores are still under way.
  chooser.note(loop,
               static_cast<float>((Stopwatch::now() - start).count()) / static_cast<float>(from.size()));
}

using HalfLine [[gnu::vector_size(cache_line / 2)]] = char;
struct [[gnu::packed, gnu::may_alias]] UnalignedLine {
  HalfLine first;
  HalfLine second;
};

template <std::size_t Parts>
[[gnu::always_inline]] inline void copy_in_parts(std::byte* to, const std::byte* from,
                                                 std::size_t size) noexcept {
  const std::size_t part = size / Parts / cache_line * cache_line;
  for (std::size_t line = 0; line < part; line += cache_line) {
    // The processor tells the parts apart by the instruction that reads them.
#pragma GCC unroll 4
    for (std::size_t index = 0; index < Parts; ++index) {
      const auto& source = *reinterpret_cast<const UnalignedLine*>(from + index * part + line);
      auto& target = *reinterpret_cast<UnalignedLine*>(to + index * part + line);
      const HalfLine first = source.first;
      const HalfLine second = source.second;
      target.first = first;
      target.second = second;
    }
  }
  copy_bytes(to + Parts * part, from + Parts * part, size - Parts * part);
}

const bool has_wide_vectors = has_avx2();
#ifdef __x86_64__
#define WITH_WIDE_VECTORS [[gnu::target("avx2")]]
#else
#define WITH_WIDE_VECTORS
#endif

template <std::size_t Parts>
WITH_WIDE_VECTORS void copy_widely(std::byte* to, const std::byte* from, std::size_t size) noexcept {
  copy_in_parts<Parts>(to, from, size);
}

#ifdef __x86_64__
void stream_lines(std::byte* to, const std::byte* from, std::size_t size) noexcept {
#pragma GCC unroll 4
  for (std::size_t at = 0; at < size; at += sizeof(__m128i))
    _mm_stream_si128(reinterpret_cast<__m128i*>(to + at), load<__m128i>(from + at));
}

WITH_WIDE_VECTORS void stream_lines_widely(std::byte* to, const std::byte* from, std::size_t size) noexcept {
  for (std::size_t line = 0; line < size; line += cache_line) {
    const auto* source = reinterpret_cast<const __m256i*>(from + line);
    auto* target = reinterpret_cast<__m256i*>(to + line);
    const __m256i first = _mm256_loadu_si256(source);
    const __m256i second = _mm256_loadu_si256(source + 1);
    _mm256_stream_si256(target, first);
    _mm256_stream_si256(target + 1, second);
  }
}
#endif

}  // namespace

void copy_past_cache(std::byte* to, const std::byte* from, std::size_t size) noexcept {
#ifdef __x86_64__
  const std::size_t head = std::min(-std::bit_cast<std::uintptr_t>(to) % cache_line, size);
  const std::size_t lines = (size - head) / cache_line * cache_line;
  copy_bytes(to, from, head);
  (has_wide_vectors ? stream_lines_widely : stream_lines)(to + head, from + head, lines);
  copy_bytes(to + head + lines, from + head + lines, size - head - lines);
  _mm_sfence();
#else
  copy_bytes(to, from, size);
#endif
}

void copy_interleaved(std::byte* to, const std::byte* from, std::size_t size) noexcept {
  if (has_wide_vectors)
    return size <= 16 * kib ? copy_widely<2>(to, from, size) : copy_widely<4>(to, from, size);
  size <= 16 * kib ? copy_in_parts<2>(to, from, size) : copy_in_parts<4>(to, from, size);
}

CopyChooser::Choice CopyChooser::next() noexcept {
  if (++copies_ % copies_between_timings != 0) return {CopyLoop{leader_}, false};
  for (std::uint8_t loop = 0; loop < loops; ++loop) {
    if (margins_[loop] != 0 && costs_[loop].get() == 0) return {CopyLoop{loop}, true};
  }
  if (copies_ % copies_between_trials != 0) return {CopyLoop{leader_}, true};
  for (std::uint8_t step = 0; step < loops; ++step) {
    last_tried_ = (last_tried_ + 1) % loops;
    if (last_tried_ != leader_ && margins_[last_tried_] != 0) return {CopyLoop{last_tried_}, true};
  }
  return {CopyLoop{leader_}, true};
}

void CopyChooser::note(CopyLoop loop, float cost) noexcept {
  costs_[static_cast<std::size_t>(loop)].note(cost);
  const auto weighted = [&](std::uint8_t one) { return margins_[one] * costs_[one].get(); };
  leader_ = 0;
  for (std::uint8_t rival = 1; rival < loops; ++rival) {
    if (weighted(rival) != 0 && weighted(rival) < weighted(leader_)) leader_ = rival;
  }
}

void SharedCopier::put_block(MutableBytes room, const Buffer& data, std::size_t offset) noexcept {
  if (data.is_contiguous()) {
    const Bytes from(data.base + offset, room.size());
    // Main memory sets the pace of a long one, and should not have to carry its pieces too.
    return outgrows_cache(data.size, false) ? copy_bytes(room.data(), from.data(), from.size())
                                            : copy_as_chosen(puts_, room.data(), from);
  }
  // Small stores would wait for their lines one by one.
  alignas(cache_line) std::array<std::byte, 2 * smallest_staged> staging;
  std::size_t done = 0;
  while (room.size() - done >= smallest_staged) {
    const MutableBytes part(staging.data(), std::min(staging.size(), room.size() - done));
    data.read(offset + done, part);
    copy_as_chosen(puts_, &room[done], part);
    done += part.size();
  }
  data.read(offset + done, room.subspan(done));
}

void SharedCopier::get_block(std::byte* to, Bytes from) noexcept { copy_as_chosen(gets_, to, from); }

}  // namespace weft::fabric
