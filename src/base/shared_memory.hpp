#pragma once

#include "base/bytes.hpp"
#include "base/error.hpp"
#include "base/fd.hpp"

namespace weft {

/// Zeroed memory that has no name in any file system, so nothing outlives its users, and that
/// cannot shrink, so no user can make another fault. Pages cost nothing until they are touched.
[[nodiscard]] Result<Fd> create_shared_memory(const char* label, std::size_t size);

class Mapping {
 public:
  /// Maps all of `memory`, which must come from create_shared_memory() in this process or another.
  [[nodiscard]] static Result<Mapping> of(const Fd& memory);

  Mapping() = default;
  Mapping(Mapping&& other) noexcept : bytes_(std::exchange(other.bytes_, {})) {}
  Mapping& operator=(Mapping&& other) noexcept {
    std::swap(bytes_, other.bytes_);
    return *this;
  }
  ~Mapping();

  [[nodiscard]] std::byte* data() const noexcept { return bytes_.data(); }
  [[nodiscard]] std::size_t size() const noexcept { return bytes_.size(); }
  template <class T>
  [[nodiscard]] T* at(std::size_t offset) const noexcept {
    return reinterpret_cast<T*>(data() + offset);
  }

 private:
  explicit Mapping(MutableBytes bytes) noexcept : bytes_(bytes) {}

  MutableBytes bytes_;
};

}  // namespace weft
