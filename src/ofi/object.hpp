#pragma once

#include <atomic>
#include <memory>
#include <new>

#include "base/pinned.hpp"
#include "ofi/abi.hpp"

// How C++ objects stand behind libfabric's handles and tables of functions.
namespace weft::ofi {

/// The object behind a handle that is known to be a T's.
template <class T, class Fid>
[[nodiscard]] T& behind(Fid* handle) noexcept {
  return static_cast<T&>(*reinterpret_cast<typename T::Handle*>(handle));
}

/// `Via<f>::call` goes in a table, for a member of the handle's object or a function that takes that first.
template <auto Function>
struct Via;

template <class T, class Return, class... Arguments, Return (*Function)(T&, Arguments...)>
struct Via<Function> {
  template <class Fid>
  static Return call(Fid* handle, Arguments... arguments) noexcept {
    try {
      return Function(behind<T>(handle), arguments...);
    } catch (const std::bad_alloc&) {
      return -FI_ENOMEM;
    }
  }
};

template <class T, class Return, class... Arguments, Return (T::*Member)(Arguments...)>
struct Via<Member> {
  template <class Fid>
  static Return call(Fid* handle, Arguments... arguments) noexcept {
    return Via<&invoke>::call(handle, arguments...);
  }

 private:
  static Return invoke(T& object, Arguments... arguments) { return (object.*Member)(arguments...); }
};

/// Fits any place in a table.
template <class Return, class... Arguments>
Return not_offered(Arguments... /*unused*/) noexcept {
  return -FI_ENOSYS;
}

/// Something that a program opens and closes. It cannot be closed while another has a Use of it.
template <class Fid>
class Object : public Fid, Pinned {
 public:
  using Handle = Fid;

  virtual ~Object() = default;

  [[nodiscard]] static bool is_ours(const ::fid* handle) noexcept {
    return handle != nullptr && handle->ops == &common_table;
  }

  virtual int bind(fid_t /*other*/, std::uint64_t /*flags*/) { return -FI_ENOSYS; }
  virtual int control(int /*command*/, void* /*argument*/) { return -FI_ENOSYS; }

  std::atomic<std::size_t> users{0};

 protected:
  Object(std::size_t kind, void* context) noexcept : Fid{} { this->fid = {kind, context, &common_table}; }

 private:
  int close() {
    if (users != 0) return -FI_EBUSY;
    delete this;
    return 0;
  }

  static inline fi_ops common_table{sizeof(fi_ops),
                                    Via<&Object::close>::call,
                                    Via<&Object::bind>::call,
                                    Via<&Object::control>::call,
                                    not_offered,
                                    nullptr,
                                    not_offered};
};

/// Null unless the handle is a T's. It is for a class that has its kind of handle to itself.
template <class T>
[[nodiscard]] T* find(fid_t handle) noexcept {
  return T::is_ours(handle) ? &behind<T>(handle) : nullptr;
}

/// Keeps an object, if it has one, from being closed.
template <class T>
class Use {
 public:
  Use() = default;
  explicit Use(T& object) noexcept : object_(&object) { ++object.users; }
  Use(Use&& other) noexcept : object_(std::exchange(other.object_, nullptr)) {}
  Use& operator=(Use&& other) noexcept {
    std::swap(object_, other.object_);
    return *this;
  }
  ~Use() {
    if (object_ != nullptr) --object_->users;
  }

  explicit operator bool() const noexcept { return object_ != nullptr; }
  [[nodiscard]] T* get() const noexcept { return object_; }
  T* operator->() const noexcept { return object_; }
  T& operator*() const noexcept { return *object_; }

 private:
  T* object_ = nullptr;
};

/// Gives the program a new object, unless setting it up has failed with `problem`.
template <class T, class Fid>
int hand_out(std::unique_ptr<T>& object, Fid** handle, int problem = 0) noexcept {
  if (problem == 0) *handle = object.release();
  return problem;
}

}  // namespace weft::ofi
