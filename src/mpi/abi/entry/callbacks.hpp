#pragma once

#include "mpi/abi/entry/handles.hpp"
#include "mpi/abi/entry/numbering.hpp"
#include "mpi/communicator/attributes.hpp"
#include "mpi/errors/errhandler.hpp"

// The program's own functions, wrapped so that MPI's logic can call them with objects instead of handles.
namespace weft::mpi::abi {

template <class Length>
[[nodiscard]] UserFunction user_function(void (*function)(void*, void*, Length*, MPI_Datatype*)) noexcept {
  const auto call = [](UserFunction::Erased erased, void* in, void* in_out, Count count,
                       const Datatype& type) {
    auto length = static_cast<Length>(count);
    auto handle = handle_from<MPI_Datatype>(handle_bits(Kind::datatype, &type));
    reinterpret_cast<decltype(function)>(erased)(in, in_out, &length, &handle);
  };
  return {reinterpret_cast<UserFunction::Erased>(function), call, std::numeric_limits<Length>::max()};
}

template <class AbiHandle>
[[nodiscard]] Ref<Errhandler> make_errhandler(Kind kind, void (*function)(AbiHandle*, int*, ...)) {
  return make_ref<Errhandler>(kind, [kind, function](const Object& subject, int& standard_code) {
    auto handle = handle_from<AbiHandle>(handle_bits(kind, &subject));
    int code = our_error(standard_code);
    // Other MPIs pass more, and a handler that looks for a message there must find none.
    function(&handle, &code, nullptr, nullptr);
    standard_code = standard_error(code).value_or(standard_code);
  });
}

/// What MPI_COMM_DUP_FN and its kin do.
template <class AbiHandle>
int duplicate_attribute(AbiHandle /*owner*/, int /*keyval*/, void* /*extra_state*/, void* value, void* copy,
                        int* flag) noexcept {
  *static_cast<void**>(copy) = value;
  *flag = 1;
  return MPI_SUCCESS;
}

/// A callback may return any number.
[[nodiscard]] inline int callback_outcome(int code) noexcept {
  return standard_error(code).value_or(static_cast<int>(ErrorClass::other));
}

template <class AbiHandle>
[[nodiscard]] Ref<Keyval> make_keyval(Kind kind, int (*copy)(AbiHandle, int, void*, void*, void*, int*),
                                      int (*erase)(AbiHandle, int, void*, void*), void* extra_state) {
  // In the standard ABI it is only a number.
  if (bits_of(copy) == bits_of(MPI_COMM_DUP_FN)) copy = duplicate_attribute<AbiHandle>;
  const auto copier = [=](const Object& owner, const Keyval& key, const AttributeValue& value,
                          std::optional<AttributeValue>& copied) {
    void* new_value = nullptr;
    int flag = 0;
    const int code = copy(handle_from<AbiHandle>(handle_bits(kind, &owner)), static_cast<int>(key.handle()),
                          extra_state, value.in_c(), static_cast<void*>(&new_value), &flag);
    // An unchanged copy of what Fortran set is still an integer.
    if (flag != 0) copied = new_value == value.in_c() ? value : new_value;
    return callback_outcome(code);
  };
  const auto eraser = [=](const Object& owner, const Keyval& key, const AttributeValue& value) {
    return callback_outcome(erase(handle_from<AbiHandle>(handle_bits(kind, &owner)),
                                  static_cast<int>(key.handle()), value.in_c(), extra_state));
  };
  return make_ref<Keyval>(kind, copy == nullptr ? Keyval::Copy() : copier,
                          erase == nullptr ? Keyval::Erase() : eraser);
}

namespace from {

template <class Function>
[[nodiscard]] Function* function(Given<Function*> function) {
  if (function.value == nullptr) reject(ErrorClass::arg, function.name, "NULL", "it must be a function");
  return function.value;
}

}  // namespace from
}  // namespace weft::mpi::abi
