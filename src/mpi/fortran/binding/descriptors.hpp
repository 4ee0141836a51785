#pragma once

#include WEFT_DESCRIPTOR_HEADER

#include "mpi/fortran/binding/arguments.hpp"

// In mpi_f08 a buffer comes as a descriptor, and may be a section of an array.
namespace weft::mpi::fortran {

using Descriptor = const CFI_cdesc_t;

[[nodiscard]] bool has_gaps_in_any_dimension(Descriptor& array) noexcept;
[[nodiscard]] inline bool has_gaps(Descriptor* array) noexcept {
  if (array->rank == 0 || (array->rank == 1 && array->dim[0].sm == static_cast<CFI_index_t>(array->elem_len)))
      [[likely]]
    return false;
  return has_gaps_in_any_dimension(*array);
}

[[nodiscard]] inline void* address_of(Descriptor* array) noexcept { return address_of(array->base_addr); }
[[nodiscard]] inline void* attachable(Descriptor* array) noexcept { return attachable(array->base_addr); }
/// A copy's address if it has gaps.
[[nodiscard]] void* contiguous(Descriptor* array, Copies& copies, Copies::Access access);

/// The same array as gfortran describes it to a procedure that is not BIND(C).
struct PlainDescriptor {
  explicit PlainDescriptor(Descriptor& array) noexcept;
  [[nodiscard]] const void* address() const noexcept { return this; }

  struct Dimension {
    std::ptrdiff_t stride;  ///< In spans.
    std::ptrdiff_t lower_bound;
    std::ptrdiff_t upper_bound;
  };

  void* base;
  std::ptrdiff_t offset = 0;
  std::size_t element_size;
  int version = 0;
  signed char rank = 0;
  signed char type;
  short attribute = 0;
  std::ptrdiff_t span;
  std::array<Dimension, CFI_MAX_RANK> dimensions{};
};

/// A buffer's count and datatype, changed to follow it if it has gaps. So nothing is copied, and it does not
/// matter when the operation ends.
class Retyped {
 public:
  Retyped(MPI_Count given_count, const int* given_type) noexcept
      : count(given_count), type(in_c<Kind::datatype>(*given_type)) {}
  Retyped(const Retyped&) = delete;
  ~Retyped() {
    if (owns_type_) PMPI_Type_free(&type);
  }

  /// Gives an error code.
  [[nodiscard]] int follow(Descriptor* array, const BufferArgument& argument);

  MPI_Count count;
  MPI_Datatype type;

 private:
  bool owns_type_ = false;
};

}  // namespace weft::mpi::fortran
