#include "mpi/datatype/runs.hpp"

#include "mpi/datatype/definition.hpp"
#include "mpi/datatype/walk.hpp"

namespace weft::mpi {
namespace {

struct RunVisitor {
  FunctionRef<bool(const Run&)> visit;
  Count visited = 0;

  bool operator()(const Loop& loop, Aint at, Count passes) {
    if (loop.body == nullptr) {
      if (!visit({at, loop.size, loop.stride, passes})) return false;
      visited += loop.size * passes;
      return true;
    }
    for (Count pass = 0; pass < passes; ++pass) {
      for (const Loop& inner : loop.body->loops) {
        if (!(*this)(inner, at + pass * loop.stride + inner.offset, inner.count)) return false;
      }
    }
    return true;
  }
};

}  // namespace

Count for_each_run(const Datatype& type, Count first, Count size, FunctionRef<bool(const Run&)> visit) {
  if (size == 0) return 0;
  if (type.is_dense()) return visit({type.true_lower_bound() + first, size, 0, 1}) ? size : 0;
  RunVisitor visitor{visit};
  walk(type.definition()->layout.message(), 0, first, size, visitor);
  return visitor.visited;
}

}  // namespace weft::mpi
