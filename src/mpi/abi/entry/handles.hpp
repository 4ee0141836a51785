#pragma once

#include <array>
#include <span>
#include <tuple>

#include "flavor.hpp"
#include "mpi/abi/entry/given.hpp"
#include "mpi/communicator/comm.hpp"
#include "mpi/reduction/op.hpp"

// Between a program's handles and the objects behind them. No handle is ever followed as a pointer.
namespace weft::mpi::abi {

struct PredefinedHandle {
  const char* name;
  std::uint64_t bits;
  int number;  ///< In Fortran, and for MPI_Comm_toint and its kin.
  int object;  ///< Its object's predefined_number().
};

/// The rows of table/handles.txt, the null handle first.
[[nodiscard]] std::span<const PredefinedHandle> predefined_handles(Kind kind) noexcept;
[[nodiscard]] inline std::uint64_t null_bits(Kind kind) noexcept { return predefined_handles(kind)[0].bits; }

template <class AbiHandle>
[[nodiscard]] AbiHandle handle_from(std::uint64_t bits) noexcept {
  if constexpr (std::is_pointer_v<AbiHandle>) {
    return reinterpret_cast<AbiHandle>(bits);  // NOLINT(performance-no-int-to-ptr): it is never followed.
  } else {
    return static_cast<AbiHandle>(bits);
  }
}

template <class AbiHandle>
[[nodiscard]] std::uint64_t bits_at(const AbiHandle* handle) noexcept {
  return handle == nullptr ? 0 : bits_of(*handle);
}

/// Null unless the handle is predefined, or that of an object that the program holds.
[[nodiscard]] Object* find_object(Kind kind, std::uint64_t bits);
/// The same, but it raises the kind's error class and says what the handle is instead.
[[nodiscard]] Object& require_object(Kind kind, std::uint64_t bits, const char* name);
/// The kind's null handle if there is no object.
[[nodiscard]] std::uint64_t handle_bits(Kind kind, const Object* object);

/// A handle as an integer, and back. What is invalid stays invalid.
[[nodiscard]] int number_of(Kind kind, std::uint64_t bits) noexcept;
[[nodiscard]] std::uint64_t bits_of_number(Kind kind, int number) noexcept;

/// Finds a predefined object with one comparison. A miss proves nothing, since handles may collide.
template <class T, std::size_t slot_count>
class QuickIndex {
 public:
  [[nodiscard]] T* find(std::uint64_t bits) const noexcept {
    const Slot& slot = slots_[position(bits)];
    return slot.bits == bits ? slot.object : nullptr;
  }

  void fill() {
    for (const PredefinedHandle& handle : predefined_handles(T::object_kind)) {
      Slot& slot = slots_[position(handle.bits)];
      if (slot.object == nullptr)
        slot = {handle.bits, static_cast<T*>(find_object(T::object_kind, handle.bits))};
    }
  }

 private:
  struct Slot {
    std::uint64_t bits;
    T* object;
  };

  [[nodiscard]] static std::size_t position(std::uint64_t bits) noexcept {
    return spread(T::object_kind, bits) % slot_count;
  }

  std::array<Slot, slot_count> slots_{};
};

/// MPI_Init fills these, and nothing changes them after that.
inline constinit QuickIndex<Datatype, 256> quick_datatypes;
inline constinit QuickIndex<Op, 32> quick_ops;

/// Where the program receives a handle.
template <Kind kind, class AbiHandle>
class HandleResult {
 public:
  explicit HandleResult(Given<AbiHandle*> result) : to_(not_null(result)) {}

  /// The program then holds the object, and must free it. An empty Ref gives the null handle.
  template <class T>
  HandleResult& operator=(const Ref<T>& object) {
    static_assert(T::object_kind == kind);
    lend(object.get());
    if (object) object->give_to_program();
    return *this;
  }

  void lend(const Object* object) { *to_ = handle_from<AbiHandle>(handle_bits(kind, object)); }

 private:
  AbiHandle* to_;
};

[[noreturn, gnu::cold]] void reject_freeing_predefined(const Object& object, const char* name);

/// A handle that the call may change, and its object.
template <class T, class AbiHandle>
class Held {
 public:
  explicit Held(Given<AbiHandle*> handle)
      : handle_(not_null(handle)),
        name_(handle.name),
        object_(static_cast<T&>(require_object(T::object_kind, bits_of(*handle_), name_))) {}

  T& operator*() const noexcept { return *object_; }
  T* operator->() const noexcept { return object_.get(); }

  void set_null() noexcept { *handle_ = handle_from<AbiHandle>(null_bits(T::object_kind)); }

  /// Frees an object for which that only ends the program's hold.
  void release() noexcept {
    std::ignore = object_->take_from_program();
    set_null();
  }
  void release_unless_predefined() {
    if (object_->is_predefined()) reject_freeing_predefined(*object_, name_);
    release();
  }

 private:
  AbiHandle* handle_;
  const char* name_;
  Ref<T> object_;
};

namespace from {

template <class T, class AbiHandle>
[[nodiscard, gnu::always_inline]] inline T& object(Given<AbiHandle> handle) {
  T* quick = nullptr;
  if constexpr (std::same_as<T, Comm>) {
    if (handle.value == MPI_COMM_WORLD) [[likely]]
      return Comm::world();
  }
  if constexpr (std::same_as<T, Datatype>) quick = quick_datatypes.find(bits_of(handle.value));
  if constexpr (std::same_as<T, Op>) quick = quick_ops.find(bits_of(handle.value));
  if (quick != nullptr) [[likely]]
    return *quick;
  Object* made = Object::find(T::object_kind, bits_of(handle.value));
  if (made != nullptr && made->is_held_by_program()) [[likely]]
    return static_cast<T&>(*made);
  return static_cast<T&>(require_object(T::object_kind, bits_of(handle.value), handle.name));
}

template <class T, class AbiHandle>
[[nodiscard]] T* object_or_null(Given<AbiHandle> handle) {
  return bits_of(handle.value) == null_bits(T::object_kind) ? nullptr : &object<T>(handle);
}

template <Kind kind, class AbiHandle>
[[nodiscard]] HandleResult<kind, AbiHandle> handle_result(Given<AbiHandle*> result) {
  return HandleResult<kind, AbiHandle>(result);
}

template <class T, class AbiHandle>
[[nodiscard]] Held<T, AbiHandle> held(Given<AbiHandle*> handle) {
  return Held<T, AbiHandle>(handle);
}

}  // namespace from
}  // namespace weft::mpi::abi
