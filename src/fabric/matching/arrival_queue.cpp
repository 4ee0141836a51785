#include "fabric/matching/arrival_queue.hpp"

namespace weft::fabric {
namespace {

// An index that has served none of this many searches goes to another shape.
constexpr std::uint64_t searches_until_stale = 16;

}  // namespace

template <Hook<Arrival> Arrival::* hook, bool Arrival::* is_indexed>
Arrival* ArrivalQueue::Index<hook, is_indexed>::find(const Pattern& pattern, const ArrivalQueue& queue) {
  const Shape wanted = Shape::of(pattern);
  if (shape != wanted || buckets.is_too_small_for(queue.size_)) {
    shape = wanted;
    buckets.resize_for(queue.size_);
    first_unindexed = queue.front();
  }
  for (; first_unindexed != nullptr; first_unindexed = after(*first_unindexed)) {
    first_unindexed->*is_indexed = true;
    buckets[wanted.hash(first_unindexed->envelope)].push_back(*first_unindexed);
  }
  last_search = queue.searches_;

  Arrival* candidate = buckets[wanted.hash(pattern)].front();
  while (candidate != nullptr && !pattern.matches(candidate->envelope)) candidate = (candidate->*hook).next;
  return candidate;
}

template <Hook<Arrival> Arrival::* hook, bool Arrival::* is_indexed>
void ArrivalQueue::Index<hook, is_indexed>::erase(Arrival& arrival) noexcept {
  if (arrival.*is_indexed && shape) buckets[shape->hash(arrival.envelope)].erase(arrival);
  if (first_unindexed == &arrival) first_unindexed = after(arrival);
}

void ArrivalQueue::push(Arrival& arrival) noexcept {
  arrival.is_indexed_first = arrival.is_indexed_second = false;
  all_.push_back(arrival);
  ++size_;
  if (first_.first_unindexed == nullptr) first_.first_unindexed = &arrival;
  if (second_.first_unindexed == nullptr) second_.first_unindexed = &arrival;
}

void ArrivalQueue::erase(Arrival& arrival) noexcept {
  first_.erase(arrival);
  second_.erase(arrival);
  all_.erase(arrival);
  --size_;
}

Arrival* ArrivalQueue::search(const Pattern& pattern) {
  Arrival* candidate = all_.front();
  for (int looked = 0; looked < short_scan; ++looked, candidate = after(*candidate)) {
    if (candidate == nullptr || pattern.matches(candidate->envelope)) return candidate;
  }

  ++searches_;
  const Shape shape = Shape::of(pattern);
  const auto is_free = [&](const auto& index) {
    return !index.shape || searches_ - index.last_search > searches_until_stale;
  };
  if (first_.shape == shape) return first_.find(pattern, *this);
  if (second_.shape == shape) return second_.find(pattern, *this);
  if (is_free(first_)) return first_.find(pattern, *this);
  if (is_free(second_)) return second_.find(pattern, *this);

  while (candidate != nullptr && !pattern.matches(candidate->envelope)) candidate = after(*candidate);
  return candidate;
}

}  // namespace weft::fabric
