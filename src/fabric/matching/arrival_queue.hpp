#pragma once

#include <optional>

#include "fabric/matching/arrival.hpp"
#include "fabric/matching/buckets.hpp"

namespace weft::fabric {

/// Messages that wait for a receive, oldest first. A long queue is indexed for the two shapes of pattern
/// that have searched it lately; a third shape scans until it has shown that it is the more frequent.
class ArrivalQueue {
 public:
  void push(Arrival& arrival) noexcept;
  void erase(Arrival& arrival) noexcept;

  /// The oldest arrival that matches, if any.
  [[nodiscard]] Arrival* find(const Pattern& pattern) { return all_.empty() ? nullptr : search(pattern); }

  [[nodiscard]] Arrival* front() const noexcept { return all_.front(); }
  [[nodiscard]] static Arrival* after(const Arrival& arrival) noexcept { return Queue::after(arrival); }

 private:
  using Queue = List<Arrival, &Arrival::hook>;

  template <Hook<Arrival> Arrival::* hook, bool Arrival::* is_indexed>
  struct Index {
    Arrival* find(const Pattern& pattern, const ArrivalQueue& queue);
    void erase(Arrival& arrival) noexcept;

    std::optional<Shape> shape;
    Buckets<Arrival, hook> buckets;
    Arrival* first_unindexed = nullptr;  // All before it are in the index, and none after it.
    std::uint64_t last_search = 0;
  };

  Arrival* search(const Pattern& pattern);

  Queue all_;
  std::size_t size_ = 0;
  std::uint64_t searches_ = 0;
  Index<&Arrival::first_index_hook, &Arrival::is_indexed_first> first_;
  Index<&Arrival::second_index_hook, &Arrival::is_indexed_second> second_;
};

}  // namespace weft::fabric
