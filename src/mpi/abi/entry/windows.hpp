#pragma once

#include "mpi/abi/entry/buffers.hpp"
#include "mpi/abi/entry/numbering.hpp"
#include "mpi/one_sided/accesses.hpp"
#include "mpi/one_sided/creation.hpp"
#include "mpi/one_sided/epochs.hpp"
#include "mpi/one_sided/request.hpp"

// The arguments of one-sided calls.
namespace weft::mpi::abi {

/// A target's count and datatype, checked as those of Data are.
struct Shape {
  [[nodiscard]] Remote at(int rank, Aint displacement) const noexcept {
    return {rank, displacement, count, *type};
  }

  Count count;
  const Datatype* type;
};

[[nodiscard]] inline bool has_operand(const Op& op) noexcept { return &op != &Op::predefined(OpId::no_op); }

namespace from {

template <std::integral N>
[[nodiscard, gnu::always_inline]] inline Shape shape(Given<N> count, Given<MPI_Datatype> datatype) {
  // Any address will do, since only the target knows the real one.
  const Data checked = data(GivenBuffer{count.name, count.name}, count, datatype);
  return {checked.count, checked.type};
}

template <class Void>
[[nodiscard, gnu::always_inline]] inline Data element(Given<Void*> buffer, Given<MPI_Datatype> datatype) {
  return data(buffer, Given{1, "the count"}, datatype);
}

[[nodiscard]] inline Assertions assertions(Given<int> given) {
  Assertions standard;
  int rest = given.value;
  for (const Choice& choice : family::assertion) {
    if ((rest & choice.ours) != 0) standard.bits |= choice.standard;
    rest &= ~choice.ours;
  }
  if (rest != 0) {
    reject_number(ErrorClass::assertion, given.name, given.value,
                  "it must be 0, or made of the MPI_MODE_NO* constants");
  }
  return standard;
}

[[nodiscard]] inline LockType lock_type(Given<int> type) {
  if (type.value != MPI_LOCK_SHARED && type.value != MPI_LOCK_EXCLUSIVE) {
    reject_number(ErrorClass::locktype, type.name, type.value,
                  "it must be MPI_LOCK_SHARED or MPI_LOCK_EXCLUSIVE");
  }
  return type.value == MPI_LOCK_SHARED ? LockType::shared : LockType::exclusive;
}

}  // namespace from
}  // namespace weft::mpi::abi
