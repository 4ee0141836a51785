#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>

namespace weft::mpi {

/// A program's array of counts or displacements, of either width, so that one function serves a call and
/// its large-count form without a copy.
class Numbers {
 public:
  Numbers() = default;
  template <std::signed_integral T>
    requires(sizeof(T) == 4 || sizeof(T) == 8)
  Numbers(const T* first, std::size_t size) noexcept : first_(first), size_(size), is_wide_(sizeof(T) == 8) {}

  [[nodiscard]] std::size_t size() const noexcept { return size_; }
  [[nodiscard]] bool empty() const noexcept { return size_ == 0; }
  [[nodiscard]] std::int64_t operator[](std::size_t index) const noexcept {
    return is_wide_ ? static_cast<const std::int64_t*>(first_)[index]
                    : static_cast<const int*>(first_)[index];
  }

 private:
  const void* first_ = nullptr;
  std::size_t size_ = 0;
  bool is_wide_ = false;
};

}  // namespace weft::mpi
