#include "fabric/matching/posted_queue.hpp"

#include <algorithm>

namespace weft::fabric {

Receive* PostedQueue::search(const Envelope& envelope) {
  if (indexed_ == 0) {
    Receive* candidate = all_.front();
    for (int looked = 0; looked < short_scan; ++looked, candidate = after(*candidate)) {
      if (candidate == nullptr || candidate->pattern.matches(envelope)) return candidate;
    }
  }
  index_the_rest();

  Receive* oldest = nullptr;
  for (const ShapeInUse& used : shapes_) {
    Receive* candidate = index_[used.shape.hash(envelope)].front();
    while (candidate != nullptr && !candidate->pattern.matches(envelope)) {
      candidate = Index::Chain::after(*candidate);
    }
    if (candidate != nullptr && (oldest == nullptr || candidate->sequence < oldest->sequence))
      oldest = candidate;
  }
  return oldest;
}

void PostedQueue::index_the_rest() {
  for (; first_unindexed_ != nullptr; first_unindexed_ = after(*first_unindexed_)) {
    Receive& receive = *first_unindexed_;
    if (index_.is_too_small_for(2 * ++indexed_)) {
      index_.resize_for(2 * indexed_);
      for (Receive* old = all_.front(); old != &receive; old = after(*old))
        chain_of(old->pattern).push_back(*old);
    }
    receive.sequence = ++last_sequence_;
    chain_of(receive.pattern).push_back(receive);

    const Shape shape = Shape::of(receive.pattern);
    if (const auto used = std::ranges::find(shapes_, shape, &ShapeInUse::shape); used != shapes_.end()) {
      ++used->receives;
    } else {
      shapes_.push_back({shape, 1});
    }
  }
}

void PostedQueue::unindex(Receive& receive) noexcept {
  chain_of(receive.pattern).erase(receive);
  --indexed_;
  const auto used = std::ranges::find(shapes_, Shape::of(receive.pattern), &ShapeInUse::shape);
  if (--used->receives == 0) shapes_.erase(used);
}

}  // namespace weft::fabric
