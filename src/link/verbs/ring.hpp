#pragma once

#include <bit>
#include <cstdint>
#include <vector>

namespace weft::link::verbs {

/// Items by a running number, which may wrap. The last `capacity` numbers have places of their own.
template <class T>
class Ring {
 public:
  explicit Ring(std::uint32_t capacity) : items_(std::bit_ceil(capacity)), mask_(items_.size() - 1) {}

  [[nodiscard]] T& operator[](std::uint32_t number) noexcept { return items_[number & mask_]; }
  [[nodiscard]] const T& operator[](std::uint32_t number) const noexcept { return items_[number & mask_]; }

 private:
  std::vector<T> items_;
  std::uint32_t mask_;
};

}  // namespace weft::link::verbs
