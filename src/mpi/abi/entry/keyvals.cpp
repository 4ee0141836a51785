#include "mpi/abi/entry/keyvals.hpp"

#include <algorithm>

#include "families.hpp"
#include "mpi/common/problem.hpp"
#include "mpi/one_sided/window.hpp"

namespace weft::mpi::abi {
namespace {

const Choice* find_predefined_key(int key) noexcept {
  const auto* found = std::ranges::find(family::predefined_key, key, &Choice::ours);
  return found == family::predefined_key.end() ? nullptr : found;
}

// The program may only read what these point to.
const void* window_value(const Window& window, int key) noexcept {
  static constexpr int model = MPI_WIN_UNIFIED;
  if (key == MPI_WIN_BASE) return window.part().base;
  if (key == MPI_WIN_SIZE) return &window.part().size;
  if (key == MPI_WIN_DISP_UNIT) return &window.part().unit;
  if (key == MPI_WIN_MODEL) return &model;
  return &std::ranges::find(family::window_flavor, static_cast<int>(window.flavor()), &Choice::standard)
              ->ours;
}

void* predefined_value(const Object& owner, const Choice& key, const char* name) {
  const bool is_for_windows = key.standard > static_cast<int>(PredefinedKey::universe_size);
  if (owner.kind() != (is_for_windows ? Kind::window : Kind::comm)) {
    reject(ErrorClass::keyval, name, key.name, "that key is for another kind of object");
  }
  if (is_for_windows) return const_cast<void*>(window_value(static_cast<const Window&>(owner), key.ours));
  return predefined_attribute(
      static_cast<PredefinedKey>(key.standard),
      {.any_source = MPI_ANY_SOURCE, .proc_null = MPI_PROC_NULL, .last_code = MPI_ERR_LASTCODE});
}

}  // namespace

bool get_attribute(const Object& owner, const Attributes& attributes, AnyKeyval key, void*& value) {
  const std::optional<AttributeValue> found = key.made != nullptr
                                                  ? attributes.get(owner, *key.made)
                                                  : predefined_value(owner, *key.predefined, key.name);
  if (found) value = found->in_c();
  return found.has_value();
}

std::optional<std::intptr_t> attribute_in_fortran(const Object& owner, const Attributes& attributes,
                                                  AnyKeyval key) {
  if (key.made != nullptr) {
    const std::optional<AttributeValue> found = attributes.get(owner, *key.made);
    return found ? std::optional(found->in_fortran()) : std::nullopt;
  }
  const void* value = predefined_value(owner, *key.predefined, key.name);
  if (key.predefined->ours == MPI_WIN_BASE) return reinterpret_cast<std::intptr_t>(value);
  if (key.predefined->ours == MPI_WIN_SIZE) return *static_cast<const MPI_Aint*>(value);
  return *static_cast<const int*>(value);
}

KeyvalResult& KeyvalResult::operator=(const Ref<Keyval>& key) {
  *to_ = static_cast<int>(key->handle());
  key->give_to_program();
  return *this;
}

void HeldKeyval::release(Kind owner) {
  const Keyval& key = from::keyval({*key_, name_});
  key.require_owner(owner);
  // A key that attributes still use may be freed again: libraries do so in each call of its delete function.
  std::ignore = key.take_from_program();
  *key_ = MPI_KEYVAL_INVALID;
}

const Keyval& from::keyval(Given<int> key) {
  if (const Object* made = Object::find(Kind::keyval, bits_of(key.value)))
    return static_cast<const Keyval&>(*made);
  if (const Choice* predefined = find_predefined_key(key.value)) {
    reject(ErrorClass::keyval, key.name, predefined->name, "a predefined attribute can only be read");
  }
  reject(ErrorClass::keyval, key.name,
         key.value == MPI_KEYVAL_INVALID ? "MPI_KEYVAL_INVALID" : std::to_string(key.value),
         "it must be an attribute key");
}

AnyKeyval from::any_keyval(Given<int> key) {
  const Choice* predefined = find_predefined_key(key.value);
  return {predefined, predefined == nullptr ? &keyval(key) : nullptr, key.name};
}

}  // namespace weft::mpi::abi
