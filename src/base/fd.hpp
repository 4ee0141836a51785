#pragma once

#include <utility>

namespace weft {

/// Owns a file descriptor. If the program has closed a standard stream, the kernel gives out its number, and
/// the program's output would land in our socket. So such a descriptor is moved up.
class Fd {
 public:
  Fd() = default;
  explicit Fd(int number) noexcept { reset(number); }
  Fd(Fd&& other) noexcept : number_(other.release()) {}
  Fd& operator=(Fd&& other) noexcept {
    reset(other.release());
    return *this;
  }
  ~Fd() { reset(); }

  [[nodiscard]] int get() const noexcept { return number_; }
  explicit operator bool() const noexcept { return number_ >= 0; }
  int release() noexcept { return std::exchange(number_, -1); }
  void reset(int number = -1) noexcept;

 private:
  int number_ = -1;
};

/// Whether a read would return at once.
[[nodiscard]] bool is_readable(int fd) noexcept;

/// Whether errno, after a call on a non-blocking descriptor, only means "not now".
[[nodiscard]] bool would_block() noexcept;

}  // namespace weft
