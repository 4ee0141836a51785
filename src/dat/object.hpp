#pragma once

#include <dat2/udat.h>
#include <netinet/in.h>

// These two need those above.
#include <dat2/dat_ib_extensions.h>
#include <dat2/dat_registry.h>

#include <memory>

#include "fabric/engine.hpp"

// What all of uDAPL's objects have in common. Everything in this face needs its station's engine held.
namespace weft::dat {

class Adapter;
class Object;
class Station;

using fabric::Entry;

[[nodiscard]] constexpr DAT_RETURN error(DAT_RETURN_TYPE type,
                                         DAT_RETURN_SUBTYPE subtype = DAT_NO_SUBTYPE) noexcept {
  return DAT_CLASS_ERROR | static_cast<DAT_RETURN>(type) | static_cast<DAT_RETURN>(subtype);
}

/// Thrown at a caller's mistake, before anything has changed. The entry point returns its code.
struct Refusal {
  DAT_RETURN code;
};

[[noreturn]] void refuse(DAT_RETURN_TYPE type, DAT_RETURN_SUBTYPE subtype = DAT_NO_SUBTYPE);

inline void require(bool condition, DAT_RETURN_TYPE type, DAT_RETURN_SUBTYPE subtype = DAT_NO_SUBTYPE) {
  if (!condition) [[unlikely]]
    refuse(type, subtype);
}

inline void require_argument(bool is_valid, int position) {
  require(is_valid, DAT_INVALID_PARAMETER, static_cast<DAT_RETURN_SUBTYPE>(DAT_INVALID_ARG1 + position - 1));
}

/// For a result that the caller may not want.
template <class T>
void give(T* place, const std::type_identity_t<T>& value) noexcept {
  if (place != nullptr) *place = value;
}

/// What a program's handle points at. libdat2 reads the first member before we can check anything, so a
/// handle's memory is never freed.
struct Handle {
  const DAT_PROVIDER* provider;
  Object* object;  ///< Null once freed.
};

/// Its adapter owns it, and so does each object that uses it.
class Object : public std::enable_shared_from_this<Object>, Pinned {
 public:
  virtual ~Object() { revoke(); }

  [[nodiscard]] DAT_HANDLE handle() const noexcept { return handle_; }
  [[nodiscard]] bool is_revoked() const noexcept { return handle_ == nullptr; }
  [[nodiscard]] Adapter& adapter() const noexcept { return *adapter_; }
  [[nodiscard]] bool is_in_use() const noexcept { return weak_from_this().use_count() > 1; }

  /// Ends what it has under way, which may take a wait, and lets go of the objects that it uses.
  virtual void close(Entry& /*entry*/) {}
  /// Makes its handle invalid.
  void revoke() noexcept;

  Station& station;
  const DAT_HANDLE_TYPE type;
  DAT_CONTEXT consumer_context{};

 protected:
  Object(Adapter& adapter, DAT_HANDLE_TYPE its_type);
  /// For an adapter.
  Object(Station& its_station, const DAT_PROVIDER& provider);

 private:
  std::shared_ptr<Adapter> adapter_;
  Handle* handle_;
};

template <class T>
[[nodiscard]] T& object_of(DAT_HANDLE handle, DAT_RETURN_SUBTYPE role = T::invalid_handle) {
  Object* object = handle != nullptr ? static_cast<Handle*>(handle)->object : nullptr;
  require(object != nullptr && object->type == T::handle_type, DAT_INVALID_HANDLE, role);
  return static_cast<T&>(*object);
}

template <class T>
[[nodiscard]] std::shared_ptr<T> share(T& object) {
  return std::static_pointer_cast<T>(object.shared_from_this());
}

/// The object that `user` is to use. It may be another adapter's, if both have one station.
template <class T>
[[nodiscard]] std::shared_ptr<T> use(const Object& user, DAT_HANDLE handle,
                                     DAT_RETURN_SUBTYPE role = T::invalid_handle) {
  T& object = object_of<T>(handle, role);
  require(&object.station == &user.station, DAT_INVALID_HANDLE, role);
  return share(object);
}

template <class T>
[[nodiscard]] DAT_HANDLE handle_of(const std::shared_ptr<T>& object) noexcept {
  return object ? object->handle() : DAT_HANDLE_NULL;
}

/// An object of one type, with the error for a handle that is not one.
template <DAT_HANDLE_TYPE wanted, DAT_RETURN_SUBTYPE otherwise>
class Typed : public Object {
 public:
  static constexpr DAT_HANDLE_TYPE handle_type = wanted;
  static constexpr DAT_RETURN_SUBTYPE invalid_handle = otherwise;

 protected:
  explicit Typed(Adapter& adapter) : Object(adapter, wanted) {}
  Typed(Station& its_station, const DAT_PROVIDER& provider) : Object(its_station, provider) {}
};

}  // namespace weft::dat
