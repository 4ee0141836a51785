#pragma once

#include "mpi/abi/entry/choice.hpp"
#include "mpi/abi/entry/given.hpp"
#include "mpi/communicator/attributes.hpp"

// The keys of attributes, which a program holds as an int.
namespace weft::mpi::abi {

/// One of the two is null.
struct AnyKeyval {
  const Choice* predefined;
  const Keyval* made;
  const char* name;
};

/// Whether there is such an attribute.
[[nodiscard]] bool get_attribute(const Object& owner, const Attributes& attributes, AnyKeyval key,
                                 void*& value);
/// The same for Fortran, which gets a predefined attribute itself where C gets its address.
[[nodiscard]] std::optional<std::intptr_t> attribute_in_fortran(const Object& owner,
                                                                const Attributes& attributes, AnyKeyval key);

class KeyvalResult {
 public:
  explicit KeyvalResult(Given<int*> result) : to_(not_null(result)) {}
  KeyvalResult& operator=(const Ref<Keyval>& key);

 private:
  int* to_;
};

class HeldKeyval {
 public:
  explicit HeldKeyval(Given<int*> key) : key_(not_null(key)), name_(key.name) {}
  /// MPI_Comm_free_keyval and its kin.
  void release(Kind owner);

 private:
  int* key_;
  const char* name_;
};

namespace from {

/// One that the program made. It may have freed it, while an attribute still uses it.
[[nodiscard]] const Keyval& keyval(Given<int> key);
[[nodiscard]] AnyKeyval any_keyval(Given<int> key);
[[nodiscard]] inline KeyvalResult keyval_result(Given<int*> result) { return KeyvalResult(result); }
[[nodiscard]] inline HeldKeyval held_keyval(Given<int*> key) { return HeldKeyval(key); }

}  // namespace from
}  // namespace weft::mpi::abi
