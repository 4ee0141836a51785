#pragma once

#include <deque>

#include "link/verbs/adapter.hpp"

namespace weft::link::verbs {

/// Buffers for messages, kept posted on a shared receive queue or on one queue pair's own.
class Receives : Pinned {
 public:
  /// Its address is the id of its work request.
  struct Slot {
    std::byte* data;
    std::uint32_t lkey;
    bool is_lent;
    std::uint64_t turn;  ///< Which of all our posts was its last.
  };

  /// With no shared queue, nothing is posted until attach().
  Receives(Adapter& adapter, ibv_srq* shared) noexcept : adapter_(adapter), shared_(shared) {}

  /// For a queue pair's own queue. Null when that is gone, with all that was posted on it.
  [[nodiscard]] Result<> attach(ibv_qp* pair);

  /// On success, that many more messages will find a buffer.
  [[nodiscard]] Result<> promise(std::uint32_t count, Need need);
  void withdraw_promise(std::uint32_t count) noexcept { promised_ -= count; }

  /// Its request has completed, well or badly.
  void lend(Slot& slot) noexcept {
    slot.is_lent = true;
    ++lent_;
    used_ = std::max(used_, slot.turn);
  }
  void give_back(Slot& slot) noexcept;

 private:
  [[nodiscard]] std::uint64_t in_service() const noexcept { return posted_ - used_ + lent_; }
  Result<> grow(std::size_t count, Need need);
  Result<> top_up();

  Adapter& adapter_;
  ibv_srq* shared_;
  ibv_qp* pair_ = nullptr;
  std::vector<Slab> slabs_;
  std::deque<Slot> slots_;
  std::vector<Slot*> spare_;
  std::uint64_t promised_ = 0;
  std::uint64_t lent_ = 0;
  // A queue pair that is destroyed in mid-message may take a shared buffer with it, and no completion tells.
  // But buffers are used in turn, so we count as used all before the latest that has completed.
  std::uint64_t posted_ = 0;
  std::uint64_t used_ = 0;
};

}  // namespace weft::link::verbs
