#pragma once

#include <cstddef>
#include <cstdint>

#include "base/bytes.hpp"
#include "mpi/common/handle.hpp"

namespace weft::mpi {

/// A program's array of request handles, or one of them, used in place. The handles are not checked yet.
class RequestList {
 public:
  template <class AbiHandle>
  RequestList(AbiHandle* first, std::size_t size, AbiHandle null) noexcept
      : first_(reinterpret_cast<std::byte*>(first)), size_(size), is_wide_(sizeof null == sizeof null_) {
    std::memcpy(&null_, &null, sizeof null);
  }

  [[nodiscard]] std::size_t size() const noexcept { return size_; }
  [[nodiscard]] std::uint64_t operator[](std::size_t index) const noexcept {
    return is_wide_ ? load<std::uint64_t>(first_ + index * 8) : load<std::uint32_t>(first_ + index * 4);
  }
  [[nodiscard]] std::uint64_t null() const noexcept { return null_; }

  void set_null(std::size_t index) const noexcept {
    if (is_wide_) {
      store(first_ + index * 8, null_);
    } else {
      store(first_ + index * 4, static_cast<std::uint32_t>(null_));
    }
  }

 private:
  std::byte* first_;
  std::size_t size_;
  std::uint64_t null_ = 0;
  bool is_wide_;
};

}  // namespace weft::mpi
