#pragma once

#include <atomic>
#include <concepts>
#include <cstdint>
#include <utility>

#include "base/pinned.hpp"
#include "mpi/common/handle_table.hpp"

namespace weft::mpi {

/// Anything that a program can hold a handle to, except a request. It lives while a Ref or the program
/// holds it. The last to let go may be any thread, with the engine held, so a destructor must not
/// communicate or call the program.
class Object : Pinned {
 public:
  static constexpr int not_predefined = -1;

  /// A predefined object has a number among those of its kind. It is never counted or destroyed.
  constexpr explicit Object(Kind kind, int predefined = not_predefined) noexcept
      : kind_(kind), predefined_(predefined) {}
  virtual ~Object();

  [[nodiscard]] Kind kind() const noexcept { return kind_; }
  [[nodiscard]] bool is_predefined() const noexcept { return predefined_ != not_predefined; }
  [[nodiscard]] int predefined_number() const noexcept { return predefined_; }

  /// Not for a predefined object. The handle is made on first use, and is valid while the object lives.
  [[nodiscard]] Handle handle() const;
  /// Null unless `bits` is the handle of a living object of that kind. Takes no lock.
  [[nodiscard]] static Object* find(Kind kind, std::uint64_t bits) noexcept {
    return is_handle_of(kind, bits) ? table_of(kind).find(index_in(bits)) : nullptr;
  }

  /// The program now holds the object once more.
  void give_to_program() const noexcept;
  /// The program frees it, which may destroy it. False if the program did not hold it.
  [[nodiscard]] bool take_from_program() const noexcept;
  [[nodiscard]] bool is_held_by_program() const noexcept {
    return program_holds_.load(std::memory_order_relaxed) != 0 || is_predefined();
  }

  void retain() const noexcept {
    if (!is_predefined()) references_.fetch_add(1, std::memory_order_relaxed);
  }
  void release() const noexcept {
    // The destroying thread must see what every other holder wrote.
    if (!is_predefined() && references_.fetch_sub(1, std::memory_order_acq_rel) == 1) delete this;
  }

 private:
  Kind kind_;
  std::int16_t predefined_;
  mutable std::atomic<std::uint32_t> references_{0};
  mutable std::atomic<std::uint32_t> program_holds_{0};
  mutable std::atomic<Handle> handle_{Handle::none};
};

/// Keeps an object alive. It may be empty.
template <class T>
class Ref {
 public:
  Ref() = default;
  Ref(T& object) noexcept : object_(&object) { object.retain(); }
  Ref(const Ref& other) noexcept : Ref(other.get()) {}
  Ref(Ref&& other) noexcept : object_(std::exchange(other.object_, nullptr)) {}
  template <class From>
    requires std::convertible_to<From*, T*>
  Ref(const Ref<From>& other) noexcept : Ref(other.get()) {}
  explicit Ref(T* object) noexcept : object_(object) {
    if (object != nullptr) object->retain();
  }
  Ref& operator=(Ref other) noexcept {
    std::swap(object_, other.object_);
    return *this;
  }
  ~Ref() {
    if (object_ != nullptr) object_->release();
  }

  [[nodiscard]] T* get() const noexcept { return object_; }
  T* operator->() const noexcept { return object_; }
  T& operator*() const noexcept { return *object_; }
  explicit operator bool() const noexcept { return object_ != nullptr; }

 private:
  T* object_ = nullptr;
};

template <class T, class... Args>
[[nodiscard]] Ref<T> make_ref(Args&&... args) {
  return Ref<T>(new T(std::forward<Args>(args)...));
}

}  // namespace weft::mpi
