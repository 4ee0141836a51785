#pragma once

#include <cstdint>
#include <string_view>
#include <type_traits>

#include "mpi/common/error_class.hpp"

namespace weft::mpi::abi {

/// An argument as the program gave it, with the standard's name for it. Each function in the namespace `from`
/// checks one and converts it for MPI's logic; table/kinds.txt says which function serves which kind.
template <class T>
struct Given {
  T value;
  const char* name;
};

template <class T>
Given(T, const char*) -> Given<T>;

/// A handle or an address, zero-extended.
template <class T>
[[nodiscard]] std::uint64_t bits_of(T value) noexcept {
  if constexpr (std::is_pointer_v<T>) {
    return reinterpret_cast<std::uintptr_t>(value);
  } else {
    return static_cast<std::make_unsigned_t<T>>(value);
  }
}

// These take plain values, so that a check on the short path is a comparison and a jump.
[[noreturn, gnu::cold]] void reject_null(const char* name, ErrorClass error_class = ErrorClass::arg);
[[noreturn, gnu::cold]] void reject_number(ErrorClass error_class, const char* name, std::int64_t value,
                                           const char* objection);

template <class T>
[[nodiscard]] T* not_null(Given<T*> pointer, ErrorClass error_class = ErrorClass::arg) {
  if (pointer.value == nullptr) reject_null(pointer.name, error_class);
  return pointer.value;
}

template <class T>
[[nodiscard]] T not_negative(Given<T> number, ErrorClass error_class) {
  if (number.value < 0) reject_number(error_class, number.name, number.value, "it must not be negative");
  return number.value;
}

}  // namespace weft::mpi::abi
