#include "fabric/remote/update.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>

#include "link/native_key.hpp"

namespace weft::fabric {
namespace {

// Scattered data passes through a buffer of this size, which stays in the first cache.
constexpr std::size_t bounce_size = 4 * kib;
// A guard is let go this often, so that a large update does not hold up small ones.
constexpr std::size_t most_under_guard = 64 * kib;

using Bounce = std::array<std::byte, bounce_size>;

void put_at(const Place& place, const Access& access) noexcept {
  if (access.source.is_contiguous()) {
    place.write(0, {access.source.base + access.source_offset, place.span.size()});
    return;
  }
  place.for_each_block(0, place.span.size(), [&](std::byte* block, std::size_t done, std::size_t size) {
    access.source.read(access.source_offset + done, {block, size});
  });
}

void get_at(const Place& place, const Access& access) noexcept {
  if (access.result.is_contiguous()) {
    place.read(0, {access.result.base + access.result_offset, place.span.size()});
    return;
  }
  place.for_each_block(0, place.span.size(), [&](const std::byte* block, std::size_t done, std::size_t size) {
    access.result.write(access.result_offset + done, {block, size});
  });
}

// The result always goes through a buffer, since it may lie where the operand does.
Errc update_at(const Place& place, const Access& access, const Update& update, SharedLock* guard) noexcept {
  Bounce operands;
  Bounce before;
  const bool fetches = access.returns_data();
  const std::size_t total = place.span.size();
  const std::size_t limit = fetches || !access.source.is_contiguous()
                                ? bounce_size / std::max<std::size_t>(update.operand_size(1), 1)
                                : most_under_guard;
  const std::size_t piece = total <= limit ? total : limit / update.element_size() * update.element_size();
  for (std::size_t done = 0; done < total; done += piece) {
    const std::size_t size = std::min(piece, total - done);
    const std::size_t from = access.source_offset + update.operand_size(done);
    const std::byte* operand = operands.data();
    if (access.source.is_contiguous()) {
      operand = access.source.base + from;
    } else {
      access.source.read(from, {operands.data(), update.operand_size(size)});
    }
    const Errc outcome = update.apply(place, done, size, operand, fetches ? before.data() : nullptr, guard);
    if (outcome != Errc::ok) return outcome;
    if (fetches) access.result.write(access.result_offset + done, {before.data(), size});
  }
  return Errc::ok;
}

}  // namespace

std::optional<Update> Update::of(bool is_compare_swap, Operator op, Element element,
                                 const Span& target) noexcept {
  Update update;
  const std::size_t size = size_of(element);
  if (size == 0 || (target.length != size && target.length % size != 0)) return std::nullopt;
  update.element_size_ = size;
  if (is_compare_swap) {
    update.operands_ = 2;
    return target.size() == size && size <= 16 ? std::optional(update) : std::nullopt;
  }
  update.kernel_ = find_kernel(op, element);
  update.operands_ = operands_of(op);
  update.is_padded_ = target.length != size && stride_of(element) != size;
  if (update.kernel_ != nullptr) return update;
  update.rule_ = find_rule(op, element);
  return update.rule_ != nullptr ? std::optional(update) : std::nullopt;
}

Errc Update::apply(const Place& place, std::uint64_t offset, std::size_t size, const std::byte* operand,
                   std::byte* before, SharedLock* guard) const noexcept {
  if (guard == nullptr && place.span.size() == element_size_ &&
      (try_atomically<std::uint64_t>(place.first, operand, before) ||
       try_atomically<std::uint32_t>(place.first, operand, before))) {
    return Errc::ok;
  }
  if (guard != nullptr && !guard->lock()) return Errc::peer_failed;
  place.for_each_block(offset, size, [&](std::byte* block, std::size_t done, std::size_t part) {
    while (goes_word_by_word_ && part != 0 &&
           try_atomically<std::uint64_t>(block, operand + operand_size(done),
                                         before != nullptr ? before + done : nullptr)) {
      block += element_size_;
      done += element_size_;
      part -= element_size_;
    }
    if (part == 0) return;
    if (before != nullptr) copy_bytes(before + done, block, part);
    if (operands_ != 0) apply_plainly(block, part, operand + operand_size(done));
  });
  if (guard != nullptr) guard->unlock();
  return Errc::ok;
}

void Update::apply_plainly(std::byte* memory, std::size_t size, const std::byte* operand) const noexcept {
  if (rule_ != nullptr) {
    for (std::size_t at = 0; at < size; at += element_size_) rule_(memory + at, operand + operand_size(at));
  } else if (kernel_ == nullptr) {
    if (std::memcmp(memory, operand + size, size) == 0) copy_bytes(memory, operand, size);
  } else if (is_padded_ || size == element_size_) {
    for (std::size_t at = 0; at < size; at += element_size_)
      kernel_(operand + at, memory + at, memory + at, 1);
  } else {
    kernel_(operand, memory, memory, size / element_size_);
  }
}

template <class Word>
bool Update::try_atomically(std::byte* memory, const std::byte* operand, std::byte* before) const noexcept {
  if (element_size_ != sizeof(Word) || std::bit_cast<std::uintptr_t>(memory) % sizeof(Word) != 0)
    return false;
  const std::atomic_ref word(*reinterpret_cast<Word*>(memory));
  Word seen = word.load();
  for (Word next = seen; operands_ != 0; next = seen) {
    apply_plainly(reinterpret_cast<std::byte*>(&next), sizeof next, operand);
    if (word.compare_exchange_weak(seen, next)) break;
  }
  if (before != nullptr) store(before, seen);
  return true;
}

Errc check(const Access& access) noexcept {
  using Kind = Access::Kind;
  if (access.kind == Kind::flush) return Errc::ok;
  const std::optional<Span::Hull> hull = access.target.hull();
  if (!hull || !fits(hull->start, hull->length, access.region.size)) return Errc::out_of_range;
  const std::size_t size = access.target.size();
  std::size_t source_size = access.kind == Kind::put ? size : 0;
  if (access.kind == Kind::update || access.kind == Kind::compare_swap) {
    const std::optional<Update> update = Update::of(access);
    if (!update) return Errc::invalid;
    source_size = update->operand_size(size);
  }
  const bool has_room = (source_size == 0 || fits(access.source_offset, source_size, access.source.size)) &&
                        (!access.returns_data() || fits(access.result_offset, size, access.result.size));
  return has_room && (!access.notice || access.kind == Kind::put) ? Errc::ok : Errc::invalid;
}

Errc perform(const Access& access, std::byte* base, SharedLock* guard) noexcept {
  if (access.kind == Access::Kind::flush || access.kind == Access::Kind::watch) return Errc::invalid;
  if (const Errc problem = check(access); problem != Errc::ok) return problem;
  const Place place{base + access.target.offset, access.target};
  if (access.kind == Access::Kind::put) {
    put_at(place, access);
  } else if (access.kind == Access::Kind::get) {
    get_at(place, access);
  } else {
    std::optional<Update> update = Update::of(access);
    if (update && link::takes_native_atomics(access.region.native_key)) update->go_word_by_word();
    return update ? update_at(place, access, *update, guard) : Errc::invalid;
  }
  return Errc::ok;
}

}  // namespace weft::fabric
