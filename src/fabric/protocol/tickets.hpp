#pragma once

#include <array>
#include <memory>
#include <utility>
#include <vector>

#include "fabric/operation.hpp"

namespace weft::fabric {

/// The operations that one peer may speak of. A ticket that is stale or made up finds nothing.
/// It grows in the middle of a protocol, so only by small pages: see base/reserve.hpp.
template <class T>
class Tickets {
 public:
  /// Also stores the ticket in the operation.
  Ticket issue(T& operation) {
    if (issued_ == size_) {
      if (size_ % page_size == 0) pages_.push_back(std::make_unique<Page>());
      first_free_ = size_++;
    }
    const std::uint32_t index = first_free_;
    Slot& slot = at(index);
    first_free_ = slot.next_free;
    slot.operation = &operation;
    ++issued_;
    if (++serial_ == 0) ++serial_;
    return operation.ticket = Ticket{std::uint64_t{serial_} << 32 | index};
  }

  [[nodiscard]] T* find(Ticket ticket) const noexcept {
    T* operation = index_of(ticket) < size_ ? at(index_of(ticket)).operation : nullptr;
    return operation != nullptr && operation->ticket == ticket ? operation : nullptr;
  }

  void redeem(T& operation) noexcept {
    const std::uint32_t index = index_of(operation.ticket);
    at(index) = {nullptr, std::exchange(first_free_, index)};
    --issued_;
  }

  [[nodiscard]] bool empty() const noexcept { return issued_ == 0; }

  template <class Visitor>
  void for_each(const Visitor& visit) const {
    for (std::uint32_t index = 0; index < size_; ++index) {
      if (T* operation = at(index).operation) visit(*operation);
    }
  }

  template <class Visitor>
  void redeem_all(const Visitor& visit) {
    const Tickets all = std::exchange(*this, {});
    serial_ = all.serial_;
    all.for_each(visit);
  }

 private:
  struct Slot {
    T* operation;
    std::uint32_t next_free;
  };
  static constexpr std::uint32_t page_size = 128;
  using Page = std::array<Slot, page_size>;

  static std::uint32_t index_of(Ticket ticket) noexcept { return static_cast<std::uint32_t>(ticket); }
  [[nodiscard]] Slot& at(std::uint32_t index) const noexcept {
    return (*pages_[index / page_size])[index % page_size];
  }

  std::vector<std::unique_ptr<Page>> pages_;
  std::uint32_t size_ = 0;
  std::uint32_t issued_ = 0;
  std::uint32_t first_free_ = 0;  // If fewer are issued than there are slots.
  std::uint32_t serial_ = 0;
};

}  // namespace weft::fabric
