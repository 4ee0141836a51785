#pragma once

#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <utility>

namespace weft::sim {

/// Random numbers that depend on the seed alone, whatever the standard library (SplitMix64).
class Dice {
 public:
  explicit Dice(std::uint64_t seed) noexcept : state_(seed) {}

  std::uint64_t next() noexcept {
    std::uint64_t mixed = state_ += 0x9E37'79B9'7F4A'7C15;
    mixed = (mixed ^ (mixed >> 30)) * 0xBF58'476D'1CE4'E5B9;
    mixed = (mixed ^ (mixed >> 27)) * 0x94D0'49BB'1331'11EB;
    return mixed ^ (mixed >> 31);
  }
  std::uint64_t below(std::uint64_t limit) noexcept { return next() % limit; }
  bool percent(std::uint64_t chance) noexcept { return below(100) < chance; }

  template <class T>
  T one_of(std::initializer_list<T> choices) noexcept {
    return std::data(choices)[below(choices.size())];
  }

  template <class Sequence>
  void shuffle(Sequence& items) noexcept {
    for (std::size_t left = items.size(); left > 1; --left) std::swap(items[left - 1], items[below(left)]);
  }

 private:
  std::uint64_t state_;
};

}  // namespace weft::sim
