#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdlib>
#include <memory>
#include <new>

namespace bench {

struct Free {
  void operator()(void* memory) const { std::free(memory); }
};

/// Zeroed memory from the C library's heap. It starts a page, so that no run is luckier than another.
template <class T>
std::unique_ptr<T[], Free> allocate(std::size_t count) {
  constexpr std::size_t page = 4096;
  auto* memory = static_cast<T*>(std::aligned_alloc(page, (count * sizeof(T) + page - 1) / page * page));
  if (memory == nullptr) throw std::bad_alloc();
  std::fill_n(memory, count, T{});
  return std::unique_ptr<T[], Free>(memory);
}

/// Equal messages of doubles, side by side. The values are whole numbers, so sums of them are exact.
/// A message is a ramp, whose first and last values are replaced by a stamp. An empty one is always right.
class Messages {
 public:
  Messages(int count, int bytes, int stride = 1)
      : count_(count),
        length_(bytes / static_cast<int>(sizeof(double))),
        stride_(stride),
        last_(std::max<std::ptrdiff_t>(length_ - 1, 0) * stride_),
        values_(allocate<double>(std::max<std::ptrdiff_t>(count_ * length_ * stride_, 1))) {}

  [[nodiscard]] int count() const { return static_cast<int>(count_); }
  /// The doubles in one message.
  [[nodiscard]] int length() const { return static_cast<int>(length_); }
  [[nodiscard]] double* operator[](int message) const { return &values_[message * length_ * stride_]; }

  void stamp(int message, double value) { *(*this)[message] = last(message) = value; }
  [[nodiscard]] bool has_stamp(int message, double value) const {
    return (*(*this)[message] == value && last(message) == value) || length_ == 0;
  }

  void ramp(int message, double start) {
    for (int i = 0; i < length_; ++i) (*this)[message][i * stride_] = start + i;
  }
  /// Also checks that the gaps between strided values are untouched.
  [[nodiscard]] bool has_ramp(int message, double start, double step = 1) const {
    for (std::ptrdiff_t i = 1; i < length_ - 1; ++i) {
      const double* value = (*this)[message] + i * stride_;
      if (*value != start + step * static_cast<double>(i)) return false;
      if (std::any_of(value + 1, value + stride_, [](double gap) { return gap != 0; })) return false;
    }
    return true;
  }

 private:
  [[nodiscard]] double& last(int message) const { return (*this)[message][last_]; }

  std::ptrdiff_t count_;
  std::ptrdiff_t length_;
  std::ptrdiff_t stride_;
  std::ptrdiff_t last_;
  std::unique_ptr<double[], Free> values_;
};

}  // namespace bench
