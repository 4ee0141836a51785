#include "mpi/datatype/contents.hpp"

#include <fmt/core.h>

#include "mpi/common/problem.hpp"
#include "mpi/datatype/definition.hpp"

namespace weft::mpi {
namespace {

void require_room(std::string_view name, Count room, std::size_t needed) {
  if (std::cmp_less(room, needed))
    reject(ErrorClass::arg, name, room, fmt::format("the datatype has {}", needed));
}

}  // namespace

const Contents& envelope_of(const Datatype& type, Form form) {
  static const Contents& named = *new Contents();
  const Contents& contents = type.is_predefined() ? named : type.definition()->contents;
  if (form == Form::classic && !contents.large_counts.empty()) {
    raise(ErrorClass::type, "datatype was made with large counts, which only this call's _c form can give");
  }
  return contents;
}

const Contents& contents_of(const Datatype& type, ContentsRoom room, Form form) {
  if (type.is_predefined())
    reject(ErrorClass::type, "datatype", type.name(), "a named datatype has no contents");
  const Contents& contents = envelope_of(type, form);
  require_room("max_integers", room.integers, contents.integers.size());
  require_room("max_addresses", room.addresses, contents.addresses.size());
  require_room("max_large_counts", room.large_counts, contents.large_counts.size());
  require_room("max_datatypes", room.types, contents.types.size());
  return contents;
}

}  // namespace weft::mpi
