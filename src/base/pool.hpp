#pragma once

#include <cstddef>
#include <memory>
#include <new>
#include <vector>

#include "base/pinned.hpp"

namespace weft {

/// Objects of one type from slabs that are kept for reuse. Not thread-safe.
/// Destroying the pool frees the memory of objects that are still out, without their destructors.
template <class T>
class Pool : Pinned {
 public:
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
    free_ = new (object) Cell{.next = free_};
  }

 private:
  union Cell {
    Cell* next;
    alignas(T) std::byte storage[sizeof(T)];
  };
  static constexpr std::size_t cells_per_slab = 128;

  [[gnu::noinline]] void grow() {
    Cell* slab = slabs_.emplace_back(std::make_unique_for_overwrite<Cell[]>(cells_per_slab)).get();
    for (std::size_t i = cells_per_slab; i-- > 0;) free_ = new (slab + i) Cell{.next = free_};
  }

  Cell* free_ = nullptr;
  std::vector<std::unique_ptr<Cell[]>> slabs_;
};

}  // namespace weft
