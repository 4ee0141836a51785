#include "mpi/reduction/kernel.hpp"

#include <bit>

#include "mpi/datatype/traits.hpp"

namespace weft::mpi {
namespace {

using fabric::Element;

// Elements of one family follow each other in order of width.
constexpr Element widened(Element narrowest, unsigned times) noexcept {
  return static_cast<Element>(static_cast<int>(narrowest) + std::countr_zero(times));
}

constexpr Element pair_element(const TypeTraits& value, const TypeTraits& index) noexcept {
  using enum Element;
  if (value.scalars == 2) return value.width == 4 ? uint128 : bytes32;
  if (index.family == Family::real) return widened(pair_float32_float32, value.width / 4);
  if (value.family == Family::long_double) return pair_long_double_int32;
  return value.family == Family::real ? widened(pair_float32_int32, value.width / 4)
                                      : widened(pair_int16_int32, value.width / 2);
}

constexpr Element element_for(const TypeTraits& traits) noexcept {
  using enum Element;
  const bool is_complex = traits.scalars == 2;
  switch (traits.family) {
    case Family::signed_integer:
      return widened(int8, traits.width);
    case Family::real:
      return widened(is_complex ? complex_float16 : float16, traits.width / 2);
    case Family::long_double:
      return is_complex ? complex_long_double : long_double;
    case Family::brain_float:
      return brain_float;
    case Family::pair:
      return pair_element(traits_of(traits.value), traits_of(traits.index));
    case Family::marker:
      return uint8;
    default:
      return widened(uint8, traits.width);
  }
}

constexpr unsigned bit(OpId op) noexcept { return 1U << static_cast<unsigned>(op); }

// The core would do arithmetic on any bits, but MPI does not.
constexpr unsigned allowed_for(const TypeTraits& traits) noexcept {
  constexpr unsigned copying = bit(OpId::replace) | bit(OpId::no_op);
  if (traits.family == Family::marker) return 0;
  if (traits.family == Family::logical) return copying | bit(OpId::land) | bit(OpId::lor) | bit(OpId::lxor);
  if (traits.family == Family::pair) return copying | bit(OpId::minloc) | bit(OpId::maxloc);
  return traits.family == Family::opaque ? copying : ~0U;
}

struct Arithmetic {
  Element element;
  unsigned allowed;
};

constexpr auto arithmetic_by_type = [] {
  std::array<Arithmetic, type_id_count> table{};
  for (const TypeTraits& traits : type_traits) {
    table[static_cast<std::size_t>(traits.id)] = {element_for(traits), allowed_for(traits)};
  }
  return table;
}();

}  // namespace

Element element_of(TypeId type) noexcept {
  return arithmetic_by_type[static_cast<std::size_t>(type)].element;
}

Kernel find_kernel(OpId op, TypeId type) noexcept {
  const auto row = static_cast<std::size_t>(type);
  if (static_cast<std::size_t>(op) >= op_id_count || row >= type_id_count) return nullptr;
  const auto [element, allowed] = arithmetic_by_type[row];
  return (allowed & bit(op)) != 0 ? fabric::find_kernel(op, element) : nullptr;
}

}  // namespace weft::mpi
