#pragma once

#include <mpi.h>

#include <concepts>
#include <cstdint>
#include <iterator>

#include "handle_kinds.hpp"

// Between Fortran's integers and C's handles. Most are the same bits, so this calls nothing.
namespace weft::mpi::fortran {

template <Kind kind>
using CHandle = typename HandleKind<kind>::Type;

template <Kind kind>
[[nodiscard]] CHandle<kind> in_c(int number) noexcept {
  if constexpr (std::same_as<CHandle<kind>, int>) {
    return number;
  } else {
    const auto bits = static_cast<unsigned>(number);
    if constexpr (requires { HandleKind<kind>::by_number; }) {
      if (bits < std::size(HandleKind<kind>::by_number)) return HandleKind<kind>::by_number[bits];
    }
    return reinterpret_cast<CHandle<kind>>(std::uintptr_t{bits});
  }
}

template <Kind kind>
[[nodiscard]] int in_fortran(CHandle<kind> handle) noexcept {
  if constexpr (std::same_as<CHandle<kind>, int>) {
    return handle;
  } else {
    const auto bits = reinterpret_cast<std::uintptr_t>(handle);
    if constexpr (requires { HandleKind<kind>::by_number; }) {
      const auto& predefined = HandleKind<kind>::by_number;
      for (int number = 0; !is_handle_of(kind, bits) && number < std::ssize(predefined); ++number) {
        if (predefined[number] == handle) return number;
      }
    }
    return static_cast<int>(bits);
  }
}

/// What a result holds until the call gives it.
inline constexpr int no_handle = -2;

enum class Use : bool { changed, result };

/// A handle that C gets by reference. Fortran's is written only if C's has changed, since it may be a
/// constant.
template <Kind kind, Use use>
class HandleAt {
 public:
  explicit HandleAt(int* number) noexcept
      : number_(number), before_(in_c<kind>(use == Use::result ? no_handle : *number)), handle_(before_) {}
  HandleAt(const HandleAt&) = delete;
  ~HandleAt() {
    if (handle_ != before_) *number_ = in_fortran<kind>(handle_);
  }

  operator CHandle<kind>*() noexcept { return &handle_; }

 private:
  int* number_;
  CHandle<kind> before_;
  CHandle<kind> handle_;
};

/// The same for an array. Where C's handles are integers too, C gets Fortran's own array.
template <Kind kind, Use use>
class Handles {
 public:
  [[gnu::noinline]] Handles(int* numbers, std::int64_t length) : numbers_(numbers) {
    if constexpr (std::same_as<CHandle<kind>, int>) {
      handles_ = numbers;
    } else if (length > 0) {
      length_ = length;
      if (length > std::ssize(nearby_)) handles_ = new CHandle<kind>[length];
      for (std::int64_t i = 0; i < length; ++i) handles_[i] = before(i);
    }
  }
  Handles(const Handles&) = delete;
  [[gnu::noinline]] ~Handles() {
    for (std::int64_t i = 0; i < length_; ++i) {
      if (handles_[i] != before(i)) numbers_[i] = in_fortran<kind>(handles_[i]);
    }
    if (length_ > std::ssize(nearby_)) delete[] handles_;
  }

  operator CHandle<kind>*() noexcept { return handles_; }

 private:
  [[nodiscard]] CHandle<kind> before(std::int64_t index) const noexcept {
    return in_c<kind>(use == Use::result ? no_handle : numbers_[index]);
  }

  int* numbers_;
  std::int64_t length_ = 0;
  CHandle<kind> nearby_[64];
  CHandle<kind>* handles_ = nearby_;
};

}  // namespace weft::mpi::fortran
