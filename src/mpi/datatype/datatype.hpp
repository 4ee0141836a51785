#pragma once

#include "fabric/buffer.hpp"
#include "mpi/common/constants.hpp"
#include "mpi/common/object.hpp"

namespace weft::mpi {

class Datatype : public Object {
 public:
  static constexpr Kind object_kind = Kind::datatype;

  [[nodiscard]] static const Datatype& byte() noexcept;

  /// Bytes of data in one element.
  [[nodiscard]] Count size() const noexcept { return size_; }
  [[nodiscard]] Aint lower_bound() const noexcept { return lower_bound_; }
  [[nodiscard]] Aint extent() const noexcept { return extent_; }
  [[nodiscard]] Aint true_lower_bound() const noexcept { return true_lower_bound_; }
  [[nodiscard]] Aint true_extent() const noexcept { return true_extent_; }
  [[nodiscard]] bool is_committed() const noexcept { return is_committed_; }
  /// Whether any number of elements is one run of bytes, in order, from true_lower_bound() on.
  [[nodiscard]] bool is_dense() const noexcept { return is_dense_; }

  /// `count` elements at `base`, which may be MPI_BOTTOM. It is valid while this committed type lives.
  [[nodiscard]] fabric::Buffer buffer(std::byte* base, Count count) const noexcept {
    if (is_dense_) [[likely]]
      return {base + true_lower_bound_, static_cast<std::size_t>(count * size_)};
    return scattered_buffer(base, count);
  }

 private:
  [[nodiscard]] fabric::Buffer scattered_buffer(std::byte* base, Count count) const noexcept;

  bool is_committed_ = false;
  bool is_dense_ = false;
  Count size_ = 0;
  Aint true_lower_bound_ = 0;
  Aint true_extent_ = 0;
  Aint lower_bound_ = 0;
  Aint extent_ = 0;
};

}  // namespace weft::mpi
