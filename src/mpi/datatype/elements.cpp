#include "mpi/datatype/elements.hpp"

#include "mpi/datatype/checked.hpp"
#include "mpi/datatype/definition.hpp"

namespace weft::mpi {
namespace {

using Unit = Count Measures::*;

/// The start of a message, which measures `amount` in one unit, in the other. The type has data.
std::optional<Count> convert(Count amount, const Datatype& type, Unit from, Unit to) noexcept {
  Count converted = amount / (type.measures().*from) * (type.measures().*to);
  amount %= type.measures().*from;
  if (amount == 0) return converted;
  const Definition* definition = type.definition();
  if (definition == nullptr) return std::nullopt;
  for (const Part& part : definition->parts) {
    const Measures& each = part.type->measures();
    if (each.size == 0) continue;
    const Count copies = part.length * part.blocks;
    if (amount < copies * each.*from) {
      const auto rest = convert(amount, *part.type, from, to);
      return rest ? std::optional(converted + *rest) : std::nullopt;
    }
    amount -= copies * each.*from;
    converted += copies * each.*to;
  }
  return converted;
}

}  // namespace

Count basic_elements_in(Count bytes, const Datatype& type) noexcept {
  if (type.size() == 0) return count_in(bytes, type);
  return convert(bytes, type, &Measures::size, &Measures::basic_elements).value_or(undefined);
}

Count bytes_in(Count basic_elements, const Datatype& type) {
  if (checked::not_negative("count", basic_elements) == 0 || type.size() == 0) return 0;
  const Count per_element = type.measures().basic_elements;
  const auto rest = convert(basic_elements % per_element, type, &Measures::basic_elements, &Measures::size);
  return checked::add(checked::multiply(basic_elements / per_element, type.size()), rest.value_or(0));
}

}  // namespace weft::mpi
