#pragma once

#include <cstddef>
#include <new>
#include <utility>

#include "base/pinned.hpp"

namespace weft {

/// Objects of one type from slabs that are kept for reuse. Not thread-safe.
/// Destroying the pool frees the memory of objects that are still out, without their destructors.
template <class T>
class Pool : Pinned {
 public:
  ~Pool() {
    while (slabs_ != nullptr) delete std::exchange(slabs_, slabs_->older);
  }

  /// The object is default-initialised: members without an initialiser cost nothing.
  [[nodiscard]] T* make() {
    if (free_ == nullptr) [[unlikely]]
      grow();
    Cell* cell = free_;
    free_ = cell->next;
    return new (cell) T;
  }

  void recycle(T* object) noexcept {
    object->~T();
    release(object);
  }

 private:
  union Cell {
    Cell* next;
    alignas(T) std::byte storage[sizeof(T)];
  };
  static constexpr std::size_t cells_per_slab = 128;
  // A list of them never needs a large block: see base/reserve.hpp.
  struct Slab {
    Cell cells[cells_per_slab];
    Slab* older;
  };

  [[gnu::noinline]] void grow() {
    auto* slab = new Slab;
    slab->older = std::exchange(slabs_, slab);
    for (std::size_t i = cells_per_slab; i-- > 0;) release(slab->cells + i);
  }

  // Braces would clear the whole cell.
  void release(void* memory) noexcept {
    Cell* cell = new (memory) Cell;
    cell->next = std::exchange(free_, cell);
  }

  Cell* free_ = nullptr;
  Slab* slabs_ = nullptr;
};

}  // namespace weft
