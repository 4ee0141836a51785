#pragma once

#include <string_view>

#include "mpi/datatype/datatype.hpp"
#include "mpi/fortran/section.hpp"

namespace weft::mpi {

/// A committed type of which one, at the section's base, is the same data as `count` of `type` in the
/// section. `name` is the buffer's, for errors.
[[nodiscard]] Ref<Datatype> section_type(const Section& section, Count count, const Datatype& type,
                                         std::string_view name);

}  // namespace weft::mpi
