#include "link/verbs/directory.hpp"

#include <algorithm>

#include "link/native_key.hpp"

namespace weft::link::verbs {

Directory::Place Directory::place() const noexcept {
  return {std::bit_cast<std::uint64_t>(table_.data()), table_.registration->rkey,
          static_cast<std::uint32_t>(table_.registration->length / sizeof(Entry))};
}

std::uint64_t Directory::add(MutableBytes memory, bool is_writable) {
  const std::size_t index = std::ranges::find_if(regions_, std::logical_not()) - regions_.begin();
  if (memory.empty() || index == place().size) return 0;
  std::uint32_t access = IBV_ACCESS_REMOTE_READ;
  if (is_writable) access |= IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE;
  if (is_writable && has_atomics_) access |= IBV_ACCESS_REMOTE_ATOMIC;
  Registration region = memory_.pin(memory, static_cast<int>(access));
  if (!region) return 0;

  const std::uint64_t secret = (make_random<std::uint64_t>() >> 17 | 1) << 16;
  const std::uint64_t key = secret | index | (has_atomics_ ? 0 : key_without_atomics);
  Entry entry{key, std::bit_cast<std::uint64_t>(memory.data()), memory.size(), region->rkey, access};
  entry.seal = entry.key();
  store(entry_at(index), entry);
  regions_.resize(std::max(regions_.size(), index + 1));
  regions_[index] = std::move(region);
  return key;
}

void Directory::remove(std::uint64_t key) noexcept {
  const std::size_t index = index_of(key);
  if (index >= regions_.size() || load<Entry>(entry_at(index)).key() != key) return;
  store(entry_at(index), Entry{});
  regions_[index].reset();
  ++removals_;
}

}  // namespace weft::link::verbs
