#include "mpi/common/object.hpp"

#include <mutex>

#include "base/reserve.hpp"

namespace weft::mpi {
namespace {

constinit std::mutex tables_mutex;

}  // namespace

constinit decltype(handle_tables) handle_tables;

Object::~Object() {
  const Handle handle = handle_.load(std::memory_order_relaxed);
  if (handle == Handle::none) return;
  const std::scoped_lock lock(tables_mutex);
  table_of(kind_).remove(index_in(static_cast<std::uint32_t>(handle)));
}

Handle Object::handle() const {
  if (handle_.load(std::memory_order_acquire) == Handle::none) {
    const std::scoped_lock lock(tables_mutex);
    if (handle_.load(std::memory_order_relaxed) == Handle::none) {
      reserve::refuse_if_in_use();
      handle_.store(make_handle(kind_, table_of(kind_).add(*this)), std::memory_order_release);
    }
  }
  return handle_.load(std::memory_order_relaxed);
}

void Object::give_to_program() const noexcept {
  if (is_predefined()) return;
  retain();
  program_holds_.fetch_add(1, std::memory_order_relaxed);
}

bool Object::take_from_program() const noexcept {
  if (is_predefined()) return true;
  std::uint32_t holds = program_holds_.load(std::memory_order_relaxed);
  do {
    if (holds == 0) return false;
  } while (!program_holds_.compare_exchange_weak(holds, holds - 1, std::memory_order_relaxed));
  release();
  return true;
}

}  // namespace weft::mpi
