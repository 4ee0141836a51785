#pragma once

#include "fabric/matching/buckets.hpp"
#include "fabric/operation.hpp"

namespace weft::fabric {

/// Receives that wait for a message, oldest first. Nothing is hashed until a message misses the first few;
/// from then on a match costs one lookup for each shape in use, however long the queue.
class PostedQueue {
 public:
  void push(Receive& receive) noexcept {
    receive.is_posted = true;
    receive.sequence = 0;
    all_.push_back(receive);
    if (first_unindexed_ == nullptr) first_unindexed_ = &receive;
  }

  /// Removes and returns the oldest receive that matches, if any.
  [[nodiscard]] Receive* take(const Envelope& envelope) {
    Receive* found = all_.front();
    if (found != nullptr && !found->pattern.matches(envelope)) [[unlikely]]
      found = search({envelope.context, envelope.tag, envelope.source});
    if (found != nullptr) erase(*found);
    return found;
  }

  void erase(Receive& receive) noexcept {
    receive.is_posted = false;
    if (receive.sequence != 0) [[unlikely]]
      unindex(receive);
    if (first_unindexed_ == &receive) first_unindexed_ = after(receive);
    all_.erase(receive);
  }

  [[nodiscard]] Receive* front() const noexcept { return all_.front(); }
  [[nodiscard]] static Receive* after(const Receive& receive) noexcept { return Queue::after(receive); }

 private:
  using Queue = List<Receive, &Receive::hook>;
  using Index = Buckets<Receive, &Receive::bucket_hook>;
  struct ShapeInUse {
    Shape shape;
    std::size_t receives;
  };

  Receive* search(const Envelope& envelope);
  void index_the_rest();
  void unindex(Receive& receive) noexcept;
  Index::Chain& chain_of(const Pattern& pattern) noexcept { return index_[Shape::of(pattern).hash(pattern)]; }

  Queue all_;
  Receive* first_unindexed_ = nullptr;  // All before it are in the index, and none after it.
  Index index_;
  std::vector<ShapeInUse> shapes_;
  std::size_t indexed_ = 0;
  std::uint64_t last_sequence_ = 0;
};

}  // namespace weft::fabric
