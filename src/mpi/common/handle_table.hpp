#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <new>
#include <utility>

#include "mpi/common/handle.hpp"

namespace weft::mpi {

class Object;

/// The objects of one kind, by index. Changes need a lock.
/// Pages never move or go away, so readers need no lock. A free entry holds the next free index, made odd.
class HandleTable {
 public:
  [[nodiscard]] Object* find(std::uint32_t index) const noexcept {
    const Page* page = pages_[index / page_size].load(std::memory_order_acquire);
    const std::uintptr_t entry =
        page == nullptr ? 0 : (*page)[index % page_size].load(std::memory_order_acquire);
    return entry % 2 == 0 ? std::bit_cast<Object*>(entry) : nullptr;
  }

  std::uint32_t add(const Object& object) {
    const std::uint32_t index = take_index();
    at(index).store(std::bit_cast<std::uintptr_t>(&object), std::memory_order_release);
    return index;
  }

  // The oldest free index is reused first, so that a stale handle stays invalid for as long as possible.
  void remove(std::uint32_t index) noexcept {
    at(index).store(1, std::memory_order_relaxed);
    if (free_++ == 0) {
      first_free_ = index;
    } else {
      at(last_free_).store(std::uintptr_t{index} * 2 + 1, std::memory_order_relaxed);
    }
    last_free_ = index;
  }

 private:
  static constexpr std::uint32_t page_size = 16384;
  static constexpr std::uint32_t kept_free = 64;
  using Page = std::array<std::atomic<std::uintptr_t>, page_size>;

  std::uint32_t take_index() {
    if (free_ > kept_free) {
      --free_;
      return std::exchange(first_free_, at(first_free_).load(std::memory_order_relaxed) / 2);
    }
    if (used_ == handles_per_kind) throw std::bad_alloc();
    if (used_ % page_size == 0) pages_[used_ / page_size].store(new Page{}, std::memory_order_release);
    return used_++;
  }

  std::atomic<std::uintptr_t>& at(std::uint32_t index) noexcept {
    return (*pages_[index / page_size].load(std::memory_order_relaxed))[index % page_size];
  }

  std::array<std::atomic<Page*>, handles_per_kind / page_size> pages_{};
  std::uint32_t used_ = 0;
  std::uint32_t free_ = 0;
  std::uint32_t first_free_ = 0;
  std::uint32_t last_free_ = 0;
};

[[gnu::visibility(
    "hidden")]] extern constinit std::array<HandleTable, static_cast<std::size_t>(Kind::session) + 1>
    handle_tables;

[[nodiscard]] inline HandleTable& table_of(Kind kind) noexcept {
  return handle_tables[static_cast<std::size_t>(kind)];
}

}  // namespace weft::mpi
