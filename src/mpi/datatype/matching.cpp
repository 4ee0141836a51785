// Finds the predefined type that fits a description.

#include <fmt/core.h>

#include <map>
#include <mutex>

#include "mpi/common/problem.hpp"
#include "mpi/datatype/definition.hpp"
#include "mpi/datatype/traits.hpp"

namespace weft::mpi {
namespace {

/// What Fortran's selected_real_kind chooses among, in its order.
struct RealKind {
  int precision;
  int range;
  TypeId real;
  TypeId complex;
};

constexpr std::array<RealKind, 4> real_kinds{{
    {6, 37, TypeId::real4, TypeId::complex8},
    {15, 307, TypeId::real8, TypeId::complex16},
    {std::numeric_limits<long double>::digits10, 4931, TypeId::c_long_double, TypeId::c_long_double_complex},
    {33, 4931, TypeId::real16, TypeId::complex32},
}};

struct IntegerKind {
  int range;
  TypeId integer;
};

constexpr std::array<IntegerKind, 5> integer_kinds{{{2, TypeId::integer1},
                                                    {4, TypeId::integer2},
                                                    {9, TypeId::integer4},
                                                    {18, TypeId::integer8},
                                                    {38, TypeId::integer16}}};

const RealKind& real_kind(int precision, int range) {
  if (precision == undefined && range == undefined) raise(ErrorClass::arg, "p and r are both MPI_UNDEFINED");
  for (const RealKind& kind : real_kinds) {
    if (precision <= kind.precision && range <= kind.range) return kind;
  }
  const RealKind& widest = real_kinds.back();
  if (precision > widest.precision) {
    reject(ErrorClass::arg, "p", precision, fmt::format("no real has more than {} digits", widest.precision));
  }
  reject(ErrorClass::arg, "r", range, fmt::format("no real has a range above {}", widest.range));
}

/// It differs from the named type only in what it says of its arguments.
Datatype& f90_type(Combiner combiner, const std::vector<int>& arguments, TypeId named) {
  static constinit std::mutex mutex;
  static auto& made = *new std::map<std::pair<Combiner, std::vector<int>>, Ref<Datatype>>();
  const std::scoped_lock lock(mutex);
  Ref<Datatype>& type = made[{combiner, arguments}];
  if (!type) {
    type = make_ref<Datatype>(Definition{{combiner, arguments}, {{&Datatype::predefined(named)}}});
    type->commit();
    type->give_to_program();
  }
  return *type;
}

/// The class's types with a size in their names.
std::pair<TypeId, TypeId> sized_types(TypeClass type_class) {
  switch (type_class) {
    case TypeClass::logical:
      return {TypeId::logical1, TypeId::logical16};
    case TypeClass::integer:
      return {TypeId::integer1, TypeId::integer16};
    case TypeClass::real:
      return {TypeId::real2, TypeId::real16};
    case TypeClass::complex:
      return {TypeId::complex4, TypeId::complex32};
  }
  reject(ErrorClass::arg, "typeclass", static_cast<int>(type_class),
         "it must be MPI_TYPECLASS_INTEGER, MPI_TYPECLASS_REAL or MPI_TYPECLASS_COMPLEX");
}

}  // namespace

Datatype& f90_integer_type(int range) {
  if (range == undefined) reject(ErrorClass::arg, "r", "MPI_UNDEFINED", "an integer needs a range");
  for (const IntegerKind& kind : integer_kinds) {
    if (range <= kind.range) return f90_type(Combiner::f90_integer, {range}, kind.integer);
  }
  reject(ErrorClass::arg, "r", range,
         fmt::format("no integer has more than {} digits", integer_kinds.back().range));
}

Datatype& f90_real_type(int precision, int range) {
  return f90_type(Combiner::f90_real, {precision, range}, real_kind(precision, range).real);
}

Datatype& f90_complex_type(int precision, int range) {
  return f90_type(Combiner::f90_complex, {precision, range}, real_kind(precision, range).complex);
}

Datatype& type_of_size(TypeClass type_class, int size) {
  const auto [first, last] = sized_types(type_class);
  for (auto number = static_cast<int>(first); number <= static_cast<int>(last); ++number) {
    Datatype& type = Datatype::predefined(static_cast<TypeId>(number));
    if (type.size() == size) return type;
  }
  reject(ErrorClass::arg, "size", size, "no type of that class has that size");
}

Datatype* value_index_type(const Datatype& value, const Datatype& index) noexcept {
  for (const TypeTraits& pair : type_traits) {
    // The pairs of complex numbers have no order.
    if (pair.family == Family::pair && traits_of(pair.value).scalars == 1 &&
        &value == &Datatype::predefined(pair.value) && &index == &Datatype::predefined(pair.index)) {
      return &Datatype::predefined(pair.id);
    }
  }
  return nullptr;
}

}  // namespace weft::mpi
