#include "link/verbs/memory.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>

namespace weft::link::verbs {
namespace {

using Range = MappingWatch::Range;

// Of all links together, since the limit is the process's.
std::atomic<std::size_t> optional_total = 0;

std::size_t size_in_whole_pages(Bytes memory) noexcept {
  const auto page = static_cast<std::size_t>(::getpagesize());
  return (Range::of(memory).start % page + memory.size() + page - 1) / page * page;
}

}  // namespace

void Deregister::operator()(ibv_mr* region) const noexcept {
  call(region);
  optional_total -= optional_bytes;
}

void Slab::Unmap::operator()(std::byte* start) const noexcept { ::munmap(start, size); }

Result<Slab> Memory::allocate(std::size_t size, int access, Need need) {
  void* start = ::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) return fail_errno("mapping buffers");
  ::madvise(start, size, MADV_DONTFORK);  // A fork would have to copy pinned pages at once.
  Slab slab{.pages = {static_cast<std::byte*>(start), {size}}};
  return enrol({slab.data(), size}, access, need).map([&](Registration registration) {
    slab.registration = std::move(registration);
    return std::move(slab);
  });
}

Result<Registration> Memory::enrol(Bytes memory, int access, Need need) {
  const std::size_t optional_bytes = need == Need::vital ? 0 : size_in_whole_pages(memory);
  const std::size_t share =
      need == Need::vital ? SIZE_MAX : calls_.lockable() / (need == Need::speed ? 2 : 4);
  if (optional_bytes <= share && optional_total + optional_bytes > share) forget_all();
  if (optional_total + optional_bytes > share) return fail_call("registering memory", ENOMEM);
  for (;;) {
    auto* start = const_cast<std::byte*>(memory.data());
    if (ibv_mr* made = calls_.register_memory(domain(), start, memory.size(), access)) {
      optional_total += optional_bytes;
      return Registration(made, {calls_.deregister_memory, optional_bytes});
    }
    if (errno == EPERM) errno = ENOMEM;  // What the kernel says if `ulimit -l` is zero.
    if (errno != ENOMEM || !forget_all()) return fail_call("registering memory");
  }
}

Registration Memory::pin(Bytes memory, int access) {
  Result<Registration> registration = enrol(memory, access, Need::speed);
  if (registration) return std::move(*registration);
  note_shortage(registration.error());
  return nullptr;
}

Lease Memory::lease(Bytes memory, int access) {
  const Range range = Range::of(memory);
  const bool lasts = lasting_.covers(range);
  if (!lasts && !watch_) watch_ = MappingWatch::of_this_process();
  const bool may_cache =
      lasts || (*watch_ != nullptr && memory.size() <= most_cached_bytes && (*watch_)->is_settled());
  if (may_cache) {
    forget_stale();
    for (Cached& cached : cache_) {
      if (!cached.range.covers(range) || (access & ~cached.access) != 0) continue;
      cached.last_use = ++uses_;
      return cached.lease;
    }
  }
  ++counters_.registrations;
  Registration registration = pin(memory, access);
  if (!registration) return nullptr;
  Lease lease = std::move(registration);
  // The memory is in use, so it cannot have changed between the two calls.
  if (lasts || (may_cache && (*watch_)->watch(range))) remember({range, access, ++uses_, lease});
  return lease;
}

void Memory::remember(Cached cached) {
  std::erase_if(cache_, [&](const Cached& old) {
    return cached.range.covers(old.range) && old.access == cached.access;
  });
  cache_.push_back(std::move(cached));
  std::size_t bytes = 0;
  for (const Cached& kept : cache_) bytes += kept.lease->length;
  while (cache_.size() > most_cached || bytes > most_cached_bytes) {
    const auto oldest = std::ranges::min_element(cache_, {}, &Cached::last_use);
    bytes -= oldest->lease->length;
    cache_.erase(oldest);
  }
}

void Memory::forget_stale() {
  if (watch_.value_or(nullptr) == nullptr) return;
  (*watch_)->changes_since(changes_seen_, [&](Range changed) {
    std::erase_if(cache_, [&](const Cached& cached) { return cached.range.overlaps(changed); });
  });
}

bool Memory::forget_all() noexcept { return !std::exchange(cache_, {}).empty(); }

void Memory::note_shortage(const Error& cause) {
  if (cause.code != Errc::no_memory || std::exchange(has_warned_, true)) return;
  log_.warning("verbs: large transfers go through bounce buffers, which is slower: " + cause.message);
}

}  // namespace weft::link::verbs
