#include "dat/object.hpp"

#include <deque>
#include <mutex>

#include "dat/adapter.hpp"

namespace weft::dat {
namespace {

// A freed handle rests until this many others have been freed, so that its use is noticed.
constexpr std::size_t resting_handles = 1024;

class Handles {
 public:
  [[nodiscard]] Handle* make(const Handle& value) {
    const std::lock_guard lock(mutex_);
    if (resting_count_ <= resting_handles) return &cells_.emplace_back(Cell{value});
    --resting_count_;
    return &(static_cast<Handle&>(*resting_.pop_front()) = value);
  }

  void retire(Handle& handle) noexcept {
    const std::lock_guard lock(mutex_);
    handle.object = nullptr;
    resting_.push_back(static_cast<Cell&>(handle));
    ++resting_count_;
  }

 private:
  struct Cell : Handle {
    Hook<Cell> hook;
  };

  std::mutex mutex_;
  std::deque<Cell> cells_;
  List<Cell, &Cell::hook> resting_;
  std::size_t resting_count_ = 0;
};

// Never destroyed: a program may close its adapter while it exits.
Handles& handles() {
  static auto* const all = new Handles;
  return *all;
}

}  // namespace

void refuse(DAT_RETURN_TYPE type, DAT_RETURN_SUBTYPE subtype) { throw Refusal{error(type, subtype)}; }

Object::Object(Adapter& adapter, DAT_HANDLE_TYPE its_type)
    : station(adapter.station),
      type(its_type),
      adapter_(share(adapter)),
      handle_(handles().make({&adapter.provider, this})) {}

Object::Object(Station& its_station, const DAT_PROVIDER& provider)
    : station(its_station), type(DAT_HANDLE_TYPE_IA), handle_(handles().make({&provider, this})) {}

void Object::revoke() noexcept {
  if (Handle* handle = std::exchange(handle_, nullptr)) handles().retire(*handle);
}

}  // namespace weft::dat
