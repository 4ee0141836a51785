#include "mpi/fortran/binding/descriptors.hpp"

#include <algorithm>
#include <numeric>

namespace weft::mpi::fortran {
namespace {

std::span<const CFI_dim_t> dimensions_of(Descriptor& array) noexcept {
  return {static_cast<const CFI_dim_t*>(array.dim), static_cast<std::size_t>(array.rank)};
}

Section section_of(Descriptor& array) noexcept {
  Section section{
      static_cast<std::byte*>(array.base_addr), static_cast<std::ptrdiff_t>(array.elem_len), 0, {}};
  for (const CFI_dim_t& each : dimensions_of(array))
    section.all_dimensions[section.rank++] = {each.extent, each.sm};
  return section;
}

/// gfortran's two lists of types agree on the numeric ones.
signed char plain_type(CFI_type_t type) noexcept {
  constexpr signed char derived = 5;
  constexpr signed char character = 6;
  const auto family = static_cast<signed char>(type & CFI_type_mask);
  if (family >= CFI_type_Integer && family <= CFI_type_Complex) return family;
  return family == CFI_type_Character ? character : derived;
}

}  // namespace

PlainDescriptor::PlainDescriptor(Descriptor& array) noexcept
    : base(array.base_addr),
      element_size(array.elem_len),
      type(plain_type(array.type)),
      span(std::max<std::ptrdiff_t>(static_cast<std::ptrdiff_t>(element_size), 1)) {
  for (const CFI_dim_t& each : dimensions_of(array)) span = std::gcd(span, each.sm);
  for (const CFI_dim_t& each : dimensions_of(array)) {
    dimensions[rank++] = {each.sm / span, 1, each.extent};
    offset -= each.sm / span;
  }
}

bool has_gaps_in_any_dimension(Descriptor& array) noexcept {
  bool found = false;
  auto size = static_cast<CFI_index_t>(array.elem_len);
  for (const CFI_dim_t& dimension : dimensions_of(array)) {
    // The array is empty, or it is of assumed size and so contiguous.
    if (dimension.extent <= 0 || size == 0) return false;
    found |= dimension.extent > 1 && dimension.sm != size;
    size *= dimension.extent;
  }
  return found;
}

void* contiguous(Descriptor* array, Copies& copies, Copies::Access access) {
  return has_gaps(array) ? copies.add(section_of(*array), access) : address_of(array);
}

int Retyped::follow(Descriptor* array, const BufferArgument& argument) {
  const MPI_Datatype given = type;
  const int code = weft_fortran_retype(argument, section_of(*array), count, type);
  owns_type_ = type != given;
  return code;
}

/// The size of one element, and for a text that of one character.
extern "C" [[gnu::visibility("default")]] void MPI_Sizeof_f08ts(Descriptor* x, int* size, int* ierror) {
  *size = x->type == CFI_type_char ? 1 : static_cast<int>(x->elem_len);
  give_code(ierror, MPI_SUCCESS);
}

}  // namespace weft::mpi::fortran
