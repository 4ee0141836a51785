#include "mpi/datatype/datatype.hpp"

#include <algorithm>
#include <memory>
#include <mutex>

#include "mpi/common/problem.hpp"
#include "mpi/communicator/attributes.hpp"
#include "mpi/datatype/definition.hpp"
#include "mpi/datatype/traits.hpp"

namespace weft::mpi {
namespace {

constexpr Count round_up(Count size, Count alignment) noexcept {
  return (size + alignment - 1) / alignment * alignment;
}

constexpr Measures measure_basic(TypeId id) noexcept {
  const TypeTraits& traits = traits_of(id);
  if (traits.family == Family::marker) {
    return {.has_lower_marker = id == TypeId::lb, .has_upper_marker = id == TypeId::ub};
  }
  const Count size = Count{traits.width} * traits.scalars;
  return {.size = size,
          .true_extent = size,
          .extent = size,
          .basic_elements = 1,
          .external_size = Count{traits.external_width} * traits.scalars,
          .alignment = traits.width,
          .underlying = id};
}

constexpr Aint index_offset(const TypeTraits& pair) noexcept {
  return round_up(measure_basic(pair.value).size, measure_basic(pair.index).alignment);
}

constexpr Measures measure_pair(const TypeTraits& pair) noexcept {
  const Measures value = measure_basic(pair.value);
  const Measures index = measure_basic(pair.index);
  const Aint end = index_offset(pair) + index.size;
  const std::uint8_t alignment = std::max(value.alignment, index.alignment);
  return {.size = value.size + index.size,
          .true_extent = end,
          .extent = round_up(end, alignment),
          .basic_elements = 2,
          .external_size = value.external_size + index.external_size,
          .alignment = alignment,
          .underlying = pair.id};
}

const Definition& pair_definition(TypeId id) {
  constexpr auto first = static_cast<std::size_t>(TypeId::float_int);
  constexpr auto pairs = static_cast<std::size_t>(TypeId::two_double_complex) + 1 - first;
  static const auto* const definitions = [] {
    auto* made = new std::array<Definition, pairs>();
    for (std::size_t index = 0; index < pairs; ++index) {
      const TypeTraits& pair = type_traits[first + index];
      Definition& definition = (*made)[index];
      definition.parts = {{&Datatype::predefined(pair.value)},
                          {&Datatype::predefined(pair.index), index_offset(pair)}};
      definition.layout.compile(definition.parts, Datatype::predefined(pair.id).extent());
    }
    return made;
  }();
  return (*definitions)[static_cast<std::size_t>(id) - first];
}

TypeId id_of(const Datatype& predefined) noexcept {
  return static_cast<TypeId>(predefined.predefined_number());
}

bool is_f90(Combiner combiner) noexcept {
  return combiner == Combiner::f90_integer || combiner == Combiner::f90_real ||
         combiner == Combiner::f90_complex;
}

constinit std::mutex names_mutex;

}  // namespace

/// Most types never have any.
struct Datatype::Annotations {
  std::optional<std::string> name;
  Attributes attributes;
};

constexpr Datatype::Datatype(TypeId id) noexcept
    : Object(object_kind, static_cast<int>(id)),
      is_committed_(true),
      measures_(traits_of(id).family == Family::pair ? measure_pair(traits_of(id)) : measure_basic(id)) {
  is_dense_ = measures_.size == measures_.extent;
}

constinit Datatype::Table Datatype::table{std::make_index_sequence<type_id_count>()};

// Compiling now, not at commit, leaves nothing to change in a type that threads may share as an old type.
Datatype::Datatype(Definition&& definition) : Object(object_kind), measures_(measure(definition)) {
  definition.layout.compile(definition.parts, extent());
  is_dense_ = definition.layout.element().is_one_block() && size() == extent();
  definition_ = new Definition(std::move(definition));
}

Datatype::~Datatype() {
  delete definition_;
  delete annotations_.load(std::memory_order_relaxed);
}

const Definition* Datatype::definition() const noexcept {
  if (!is_predefined()) return definition_;
  return traits_of(id_of(*this)).family == Family::pair ? &pair_definition(id_of(*this)) : nullptr;
}

fabric::Buffer Datatype::scattered_buffer(std::byte* base, Count count) const noexcept {
  const auto bytes = static_cast<std::size_t>(count * size());
  const LoopLayout& layout = definition()->layout;
  if (bytes == 0 || (count == 1 && layout.element().is_one_block())) {
    return {displace(base, true_lower_bound()), bytes};
  }
  return {base, bytes, &layout};
}

Datatype::Annotations& Datatype::annotations() const {
  // Pairs with the exchange below, in whichever thread came first.
  Annotations* known = annotations_.load(std::memory_order_acquire);
  if (known != nullptr) return *known;
  auto made = std::make_unique<Annotations>();
  return annotations_.compare_exchange_strong(known, made.get(), std::memory_order_acq_rel) ? *made.release()
                                                                                            : *known;
}

std::string Datatype::name() const {
  if (const Annotations* known = annotations_.load(std::memory_order_acquire)) {
    const std::scoped_lock lock(names_mutex);
    if (known->name) return *known->name;
  }
  return std::string(is_predefined() ? traits_of(id_of(*this)).name : "");
}

void Datatype::set_name(std::string_view name) {
  const std::scoped_lock lock(names_mutex);
  annotations().name = name;
}

Attributes& Datatype::attributes() const { return annotations().attributes; }

Ref<Datatype> duplicate_type(const Datatype& old) {
  auto type = make_ref<Datatype>(
      Definition{.contents = {.combiner = Combiner::dup, .types = {old}}, .parts = {{&old}}});
  if (old.is_committed()) type->commit();
  if (const auto* known = old.annotations_.load(std::memory_order_acquire)) {
    known->attributes.copy_to(old, type->attributes(), *type);
  }
  return type;
}

void free_type(const Datatype& type) {
  if (type.is_predefined() || is_f90(type.definition_->contents.combiner)) {
    reject(ErrorClass::type, "datatype", type.is_predefined() ? type.name() : "a Fortran 90 type",
           "a predefined datatype cannot be freed");
  }
  const Ref<const Datatype> alive(type);
  if (!type.take_from_program()) raise(ErrorClass::type, "datatype has already been freed");
  // MPI_Type_get_contents gives the program the same type again, and only the last handle takes the
  // attributes.
  auto* known = type.annotations_.load(std::memory_order_acquire);
  if (known == nullptr || type.is_held_by_program()) return;
  // The callbacks may use the handle, and if one fails the program keeps it.
  type.give_to_program();
  known->attributes.clear(type);
  static_cast<void>(type.take_from_program());
}

}  // namespace weft::mpi
