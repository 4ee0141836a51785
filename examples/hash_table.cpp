// A hash table spread over all ranks. Any rank inserts and looks up with no help from a slot's owner.
//
//     weft run -n 4 hash_table

#include <cstddef>
#include <iostream>
#include <vector>
#include <weft/weft.hpp>

/// Open addressing with linear probing. Key 0 marks a free slot.
class Table {
 public:
  /// All ranks make it together.
  Table(const weft::Endpoint& job, std::size_t slots_per_rank)
      : job_(job), slots_(slots_per_rank), region_(job.expose(slots_).value()), keys_(job.size()) {
    std::vector<weft::Request> receives;
    receives.reserve(job.size());
    for (std::uint32_t rank = 0; rank < job.size(); ++rank)
      receives.push_back(job.start_receive(weft::Peer{rank}, 0, keys_[rank]));
    for (std::uint32_t rank = 0; rank < job.size(); ++rank)
      job.send(weft::Peer{rank}, 0, region_.key()).value();
    for (const weft::Request& receive : receives) receive.wait().value();
  }

  void insert(std::uint64_t key, std::uint64_t value) {
    for (std::size_t probe = 0; probe < capacity(); ++probe) {
      const auto [part, offset] = place_of(key, probe);
      const auto holder =
          job_.compare_swap<std::uint64_t>(part, offset + offsetof(Slot, key), 0, key).value();
      if (holder != 0 && holder != key) continue;
      job_.put(part, offset + offsetof(Slot, value), value).value();
      return;
    }
    throw std::length_error("the table is full");
  }

  /// Sees what was inserted before the last synchronize().
  [[nodiscard]] std::optional<std::uint64_t> find(std::uint64_t key) const {
    for (std::size_t probe = 0; probe < capacity(); ++probe) {
      const auto [part, offset] = place_of(key, probe);
      Slot slot;
      job_.get(part, offset, slot).value();
      if (slot.key == 0) break;
      if (slot.key == key) return slot.value;
    }
    return std::nullopt;
  }

  /// All ranks call it together.
  void synchronize() const {
    for (std::uint32_t rank = 0; rank < job_.size(); ++rank) job_.flush(weft::Peer{rank}).value();
    job_.barrier().value();
  }

 private:
  struct Slot {
    std::uint64_t key = 0;
    std::uint64_t value = 0;
  };

  [[nodiscard]] std::size_t capacity() const { return slots_.size() * keys_.size(); }

  [[nodiscard]] std::pair<weft::Remote, std::uint64_t> place_of(std::uint64_t key, std::size_t probe) const {
    const std::size_t index = ((key * 0x9E37'79B9'7F4A'7C15 >> 32) + probe) % capacity();
    const auto rank = static_cast<std::uint32_t>(index / slots_.size());
    return {{weft::Peer{rank}, keys_[rank]}, index % slots_.size() * sizeof(Slot)};
  }

  const weft::Endpoint& job_;
  std::vector<Slot> slots_;
  weft::Region region_;
  std::vector<weft::RegionKey> keys_;
};

int main() try {
  const weft::Endpoint job = weft::Endpoint::join().value();
  const std::uint64_t keys = 500 * std::uint64_t{job.size()};
  Table squares(job, 1000);

  for (std::uint64_t key = 1 + job.rank(); key <= keys; key += job.size()) squares.insert(key, key * key);
  squares.synchronize();

  std::uint64_t right = 0;
  for (std::uint64_t key = 1; key <= keys; ++key) right += squares.find(key) == key * key ? 1 : 0;
  if (squares.find(keys + 1)) throw std::logic_error("it found a key that nobody inserted");
  squares.synchronize();  // Our part must stay until all have finished with it.

  std::cout << "rank " << job.rank() << " found " << right << " of " << keys << " squares\n";
} catch (const std::exception& problem) {
  std::cerr << "hash_table: " << problem.what() << '\n';
  return 1;
}
