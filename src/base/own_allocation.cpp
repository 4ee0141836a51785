// The operators new and delete of the target weft_own_runtime: the heap's, with the reserve behind them. No
// library exports them, and no block crosses its C interface, so the program never meets them.

#include <algorithm>
#include <cstdlib>
#include <new>

#include "base/reserve.hpp"

namespace {

[[gnu::cold]] void* from_reserve(std::size_t size, std::size_t alignment) {
  void* block = weft::reserve::take(size, alignment);
  if (block == nullptr) throw std::bad_alloc();
  return block;
}

}  // namespace

// The C++ library's other forms call these.

void* operator new(std::size_t size) {
  void* block = std::malloc(size);
  return block != nullptr ? block : from_reserve(size, alignof(std::max_align_t));
}

void* operator new(std::size_t size, std::align_val_t alignment) {
  const auto bytes = static_cast<std::size_t>(alignment);
  void* block = nullptr;
  return ::posix_memalign(&block, std::max(bytes, sizeof block), size) == 0 ? block
                                                                            : from_reserve(size, bytes);
}

void operator delete(void* block) noexcept {
  weft::reserve::holds(block) ? weft::reserve::give_back(block) : std::free(block);
}
void operator delete(void* block, std::size_t /*size*/) noexcept { operator delete(block); }
void operator delete(void* block, std::align_val_t /*alignment*/) noexcept { operator delete(block); }
