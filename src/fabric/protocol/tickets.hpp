#pragma once

#include <vector>

#include "fabric/operation.hpp"

namespace weft::fabric {

/// The operations that one peer may speak of. A ticket that is stale or made up finds nothing.
template <class T>
class Tickets {
 public:
  /// Also stores the ticket in the operation.
  Ticket issue(T& operation) {
    if (free_.empty()) {
      free_.push_back(slots_.size());
      slots_.push_back(nullptr);
    }
    const std::uint32_t slot = free_.back();
    free_.pop_back();
    slots_[slot] = &operation;
    if (++serial_ == 0) ++serial_;
    return operation.ticket = Ticket{std::uint64_t{serial_} << 32 | slot};
  }

  [[nodiscard]] T* find(Ticket ticket) const noexcept {
    T* operation = slot_of(ticket) < slots_.size() ? slots_[slot_of(ticket)] : nullptr;
    return operation != nullptr && operation->ticket == ticket ? operation : nullptr;
  }

  void redeem(T& operation) {
    slots_[slot_of(operation.ticket)] = nullptr;
    free_.push_back(slot_of(operation.ticket));
  }

  [[nodiscard]] bool empty() const noexcept { return free_.size() == slots_.size(); }

  template <class Visitor>
  void for_each(const Visitor& visit) const {
    for (T* operation : slots_) {
      if (operation != nullptr) visit(*operation);
    }
  }

  template <class Visitor>
  void redeem_all(const Visitor& visit) {
    free_ = {};
    for (T* operation : std::exchange(slots_, {})) {
      if (operation != nullptr) visit(*operation);
    }
  }

 private:
  static std::uint32_t slot_of(Ticket ticket) noexcept { return static_cast<std::uint32_t>(ticket); }

  std::vector<T*> slots_;
  std::vector<std::uint32_t> free_;
  std::uint32_t serial_ = 0;
};

}  // namespace weft::fabric
