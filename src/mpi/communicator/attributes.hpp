#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "mpi/common/object.hpp"

namespace weft::mpi {

/// What a program caches: a pointer if C set it, and an integer if Fortran did. Either language may read it.
class AttributeValue {
 public:
  AttributeValue(void* pointer) noexcept : pointer_(pointer) {}
  [[nodiscard]] static AttributeValue of_integer(std::intptr_t integer);

  /// The pointer, or the integer's address. That serves as an `int*` too, and lasts as long as any copy.
  [[nodiscard]] void* in_c() const noexcept { return pointer_; }
  [[nodiscard]] std::intptr_t in_fortran() const noexcept {
    return integer_ ? *integer_ : reinterpret_cast<std::intptr_t>(pointer_);
  }

 private:
  void* pointer_;
  std::shared_ptr<std::intptr_t> integer_;
};

/// The key of an attribute. The program's `int` for it is its handle. It outlives MPI_Comm_free_keyval for
/// as long as an attribute uses it.
class Keyval final : public Object {
 public:
  static constexpr Kind object_kind = Kind::keyval;

  // Both return an error code in the standard ABI's numbering, and run with no lock held. An empty one
  // succeeds and copies nothing.
  using Copy = std::function<int(const Object& owner, const Keyval& key, const AttributeValue& value,
                                 std::optional<AttributeValue>& copied)>;
  using Erase = std::function<int(const Object& owner, const Keyval& key, const AttributeValue& value)>;

  Keyval(Kind owner, Copy copy, Erase erase) noexcept
      : Object(object_kind), owner_(owner), copy_(std::move(copy)), erase_(std::move(erase)) {}

  /// Raises MPI_ERR_KEYVAL unless the key was made for objects of that kind.
  void require_owner(Kind owner) const;

 private:
  friend class Attributes;

  Kind owner_;
  Copy copy_;
  Erase erase_;
};

/// What a program has cached on a communicator, datatype or window, which is `owner` in every call.
/// A callback's failure is raised, and an attribute whose deletion failed stays.
class Attributes {
 public:
  void set(const Object& owner, const Keyval& key, AttributeValue value);
  [[nodiscard]] std::optional<AttributeValue> get(const Object& owner, const Keyval& key) const;
  /// Does nothing if there is no such attribute.
  void erase(const Object& owner, const Keyval& key);

  /// Deletes them all, newest first. Call it when the program frees the owner: no destructor does.
  void clear(const Object& owner);
  /// For a duplicate. If a callback fails, the copies made so far are deleted.
  void copy_to(const Object& owner, Attributes& copies, const Object& duplicate) const;

 private:
  struct Entry {
    Ref<const Keyval> key;
    AttributeValue value;
  };

  std::vector<Entry> entries_;
};

/// The attributes that every communicator has. Nobody may set or delete them.
enum class PredefinedKey : std::uint16_t {
  tag_ub = 501,
  io,
  host,
  wtime_is_global,
  appnum,
  last_used_code,
  universe_size,
};

/// The calling ABI's values of the constants that appear in predefined attributes.
struct AbiConstants {
  int any_source;
  int proc_null;
  int last_code;  ///< The program's own error codes follow it.
};

/// The attribute's value, which is the address of an integer. It is valid for good.
[[nodiscard]] int* predefined_attribute(PredefinedKey key, const AbiConstants& abi);

}  // namespace weft::mpi
