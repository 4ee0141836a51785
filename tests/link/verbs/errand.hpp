#pragma once

#include <gtest/gtest.h>

#include "link/rig.hpp"

namespace weft::link::verbs {

/// A little of all that a connection can do, from one end. Both ends may run one at once.
class Errand {
 public:
  /// Where the other end's errand puts and gets.
  explicit Errand(Station& station) : key_(station.link->register_memory(region_, true)) {}

  [[nodiscard]] std::uint64_t key() const { return key_; }

  /// Starts what the link has room for.
  void advance(const Side& side, std::uint64_t their_key);
  /// All has been sent, heard and reported.
  [[nodiscard]] bool is_done(const Side& side) const;
  /// What has been heard so far came once and in order. If it is done, so did the rest.
  [[nodiscard]] testing::AssertionResult is_right(const Side& side) const;

 private:
  static constexpr std::size_t large = 40'000;

  Blob region_ = Blob(large + 8);
  std::uint64_t key_;
  const Blob body_ = sim::payload(100, large);
  const Blob word_ = sim::payload(101, 8);
  Blob fetched_ = Blob(large + 8);
  std::size_t step_ = 0;
};

}  // namespace weft::link::verbs
