#pragma once

#include <optional>
#include <vector>

#include "base/function_ref.hpp"
#include "mpi/datatype/contents.hpp"
#include "mpi/datatype/loops.hpp"

namespace weft::mpi {

/// A piece of a type map: `blocks` blocks of `length` elements, which start `stride` bytes apart.
struct Part {
  const Datatype* type;
  Aint displacement = 0;
  Count length = 1;
  Count blocks = 1;
  Aint stride = 0;

  [[nodiscard]] bool is_empty() const noexcept { return length == 0 || blocks == 0; }
};

struct Bounds {
  Aint lower;
  Aint extent;
};

/// A type that is made of others, in three forms: as the program gave it, as the same few parts whatever the
/// constructor, and as loops over bytes.
struct Definition {
  Contents contents;
  std::vector<Part> parts;
  /// Set by the constructor, in place of those of the parts.
  std::optional<Bounds> bounds;
  /// Keeps a part's type alive that is not among the contents.
  Ref<const Datatype> inner;
  LoopLayout layout;
};

/// Raises if a size or bound overflows, or the type is nested too deeply.
[[nodiscard]] Measures measure(const Definition& definition);

/// Visits `count` elements in the order of their type map, as arrays of predefined types. Pairs stay whole.
void for_each_array(const Datatype& type, Aint offset, Count count,
                    FunctionRef<void(TypeId id, Aint offset, Count count)> visit);

/// For messages: its name, or a description.
[[nodiscard]] std::string describe(const Datatype& type);

}  // namespace weft::mpi
