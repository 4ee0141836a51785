#include "mpi/datatype/constructors.hpp"

#include "mpi/datatype/arguments.hpp"
#include "mpi/datatype/checked.hpp"
#include "mpi/datatype/definition.hpp"

namespace weft::mpi {
namespace {

Ref<Datatype> make_type(Contents contents, std::vector<Part> parts, std::optional<Bounds> bounds = {}) {
  return make_ref<Datatype>(Definition{std::move(contents), std::move(parts), bounds});
}

Count count_of(Numbers numbers) noexcept { return static_cast<Count>(numbers.size()); }

Count checked_length(Count length) { return checked::not_negative("blocklength", length, ErrorClass::arg); }

Count checked_length(Numbers lengths, std::size_t index) {
  if (lengths[index] < 0) {
    reject(ErrorClass::arg, element_name("array_of_blocklengths", index), lengths[index],
           "it must not be negative");
  }
  return lengths[index];
}

/// Displacements are in `unit`s.
std::vector<Part> listed_parts(FunctionRef<Count(std::size_t)> length, Numbers displacements, Aint unit,
                               const Datatype& old) {
  // An empty part, so that the type has an underlying one even so.
  if (displacements.empty()) return {{.type = &old, .length = 0}};
  std::vector<Part> parts;
  parts.reserve(displacements.size());
  for (std::size_t index = 0; index < displacements.size(); ++index) {
    const Count elements = length(index);
    parts.push_back({&old, elements == 0 ? 0 : checked::multiply(displacements[index], unit), elements});
  }
  return parts;
}

std::vector<Part> listed_parts(Numbers lengths, Numbers displacements, Aint unit, const Datatype& old) {
  return listed_parts([&](std::size_t index) { return checked_length(lengths, index); }, displacements, unit,
                      old);
}

std::vector<Part> listed_parts(Count length, Numbers displacements, Aint unit, const Datatype& old) {
  checked_length(length);
  return listed_parts([&](std::size_t /*index*/) { return length; }, displacements, unit, old);
}

Part strided_part(Count count, Count length, Aint stride, const Datatype& old) {
  checked::not_negative("count", count);
  return {.type = &old, .length = checked_length(length), .blocks = count, .stride = stride};
}

}  // namespace

Ref<Datatype> contiguous_type(Count count, const Datatype& old, Form form) {
  return make_type(Arguments(Combiner::contiguous, form).counts(count).type(old),
                   {{.type = &old, .length = checked::not_negative("count", count)}});
}

Ref<Datatype> vector_type(Count count, Count length, Count stride, const Datatype& old, Form form) {
  return make_type(
      Arguments(Combiner::vector, form).counts(count, length, stride).type(old),
      {strided_part(count, length, count > 1 ? checked::multiply(stride, old.extent()) : 0, old)});
}

Ref<Datatype> hvector_type(Count count, Count length, Aint stride, const Datatype& old, Form form) {
  return make_type(Arguments(Combiner::hvector, form).counts(count, length).addresses(stride).type(old),
                   {strided_part(count, length, stride, old)});
}

Ref<Datatype> indexed_type(Numbers lengths, Numbers displacements, const Datatype& old, Form form) {
  return make_type(
      Arguments(Combiner::indexed, form).counts(count_of(lengths), lengths, displacements).type(old),
      listed_parts(lengths, displacements, old.extent(), old));
}

Ref<Datatype> hindexed_type(Numbers lengths, Numbers displacements, const Datatype& old, Form form) {
  return make_type(Arguments(Combiner::hindexed, form)
                       .counts(count_of(lengths), lengths)
                       .addresses(displacements)
                       .type(old),
                   listed_parts(lengths, displacements, 1, old));
}

Ref<Datatype> indexed_block_type(Count length, Numbers displacements, const Datatype& old, Form form) {
  return make_type(Arguments(Combiner::indexed_block, form)
                       .counts(count_of(displacements), length, displacements)
                       .type(old),
                   listed_parts(length, displacements, old.extent(), old));
}

Ref<Datatype> hindexed_block_type(Count length, Numbers displacements, const Datatype& old, Form form) {
  return make_type(Arguments(Combiner::hindexed_block, form)
                       .counts(count_of(displacements), length)
                       .addresses(displacements)
                       .type(old),
                   listed_parts(length, displacements, 1, old));
}

Ref<Datatype> struct_type(Numbers lengths, Numbers displacements, std::span<const Datatype* const> types,
                          Form form) {
  std::vector<Part> parts;
  parts.reserve(types.size());
  for (std::size_t index = 0; index < types.size(); ++index) {
    parts.push_back({types[index], displacements[index], checked_length(lengths, index)});
  }
  return make_type(Arguments(Combiner::structure, form)
                       .counts(count_of(lengths), lengths)
                       .addresses(displacements)
                       .types(types),
                   std::move(parts));
}

Ref<Datatype> resized_type(const Datatype& old, Aint lower_bound, Aint extent, Form form) {
  return make_type(Arguments(Combiner::resized, form).addresses(lower_bound, extent).type(old), {{&old}},
                   Bounds{lower_bound, extent});
}

}  // namespace weft::mpi
