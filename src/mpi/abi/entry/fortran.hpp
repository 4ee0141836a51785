#pragma once

#include "mpi/abi/entry/keyvals.hpp"
#include "mpi/errors/errhandler.hpp"
#include "mpi/fortran/representation.hpp"
#include "mpi/reduction/op.hpp"

// For the rows of table/fortran/calls.txt. A Fortran procedure comes in the C type of its counterpart, but
// takes all arguments by reference, and handles as integers.
namespace weft::mpi::abi {

struct Procedure {
  template <class Function>
  Procedure(Function* function) noexcept : address(reinterpret_cast<UserFunction::Erased>(function)) {}

  UserFunction::Erased address;
};

[[nodiscard]] UserFunction fortran_reduction(Procedure procedure, bool takes_large_count) noexcept;
[[nodiscard]] Ref<Errhandler> fortran_errhandler(Kind kind, Procedure procedure);

/// The callbacks' attribute values have the type of `extra_state`: MPI_Aint, or int in MPI-1's calls.
template <class Integer>
[[nodiscard]] Ref<Keyval> fortran_keyval(Kind kind, Procedure copy, Procedure erase, Integer extra_state);

template <class Owner, class Integer>
[[nodiscard]] bool get_fortran_attribute(Owner& owner, AnyKeyval key, Integer& value) {
  const std::optional<std::intptr_t> found = attribute_in_fortran(owner, owner.attributes(), key);
  if (found) value = static_cast<Integer>(*found);
  return found.has_value();
}

}  // namespace weft::mpi::abi
