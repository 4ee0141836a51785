#pragma once

#include <utility>

namespace weft::mpi {

/// A static object that is never destroyed, since a program may call MPI from its own exit handlers.
template <class T>
union Immortal {
  template <class... Args>
  constexpr explicit Immortal(Args&&... args) : value(std::forward<Args>(args)...) {}
  ~Immortal() {}  // NOLINT(modernize-use-equals-default): in a union, that would delete it.

  T value;
};

}  // namespace weft::mpi
