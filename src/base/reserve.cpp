#include "base/reserve.hpp"

#include <algorithm>
#include <bit>
#include <bitset>
#include <cstdlib>
#include <mutex>
#include <new>

namespace weft::reserve {
namespace {

constexpr std::size_t cell_size = 64;
constexpr std::size_t cells = capacity / cell_size;

// Its pages cost nothing until they are used.
alignas(cell_size) constinit std::byte store[capacity]{};

constinit std::mutex mutex;
constinit std::bitset<cells> is_taken;
constinit std::bitset<cells> ends_block;
constinit std::size_t first_free = 0;
constinit std::size_t cells_taken = 0;

}  // namespace

constinit std::atomic<bool> detail::is_drawn_on{false};

void* take(std::size_t size, std::size_t alignment) noexcept {
  if (size > largest_block) return nullptr;
  const std::size_t wanted = std::max<std::size_t>((size + cell_size - 1) / cell_size, 1);
  const std::scoped_lock lock(mutex);
  while (first_free < cells && is_taken[first_free]) ++first_free;
  for (std::size_t start = first_free, last = start; last < cells; ++last) {
    if (is_taken[last] || std::bit_cast<std::uintptr_t>(&store[start * cell_size]) % alignment != 0) {
      start = last + 1;
    } else if (last + 1 - start == wanted) {
      for (std::size_t cell = start; cell <= last; ++cell) is_taken[cell] = true;
      ends_block[last] = true;
      cells_taken += wanted;
      detail::is_drawn_on = true;
      return &store[start * cell_size];
    }
  }
  return nullptr;
}

bool holds(const void* block) noexcept {
  return std::bit_cast<std::uintptr_t>(block) - std::bit_cast<std::uintptr_t>(&store[0]) < capacity;
}

void give_back(void* block) noexcept {
  const std::scoped_lock lock(mutex);
  std::size_t cell = (static_cast<std::byte*>(block) - store) / cell_size;
  first_free = std::min(first_free, cell);
  for (bool is_last = false; !is_last; ++cell, --cells_taken) {
    is_last = ends_block[cell];
    is_taken[cell] = ends_block[cell] = false;
  }
}

bool heap_has_room_for(std::size_t size) noexcept {
  void* volatile probe = std::malloc(size);  // Or the compiler would leave out both calls.
  const bool has_room = probe != nullptr;
  std::free(probe);
  return has_room;
}

bool detail::lives_on_more_than(std::size_t bytes) noexcept {
  const std::scoped_lock lock(mutex);
  // A block may stay in the reserve long after the shortage.
  if (cells_taken == 0 || heap_has_room_for(largest_block)) is_drawn_on = false;
  return is_drawn_on && cells_taken * cell_size > bytes;
}

void detail::refuse() { throw std::bad_alloc(); }

}  // namespace weft::reserve
