#include "link/verbs/receives.hpp"

namespace weft::link::verbs {
namespace {

constexpr std::size_t replacements_at_once = 4;

}  // namespace

Result<> Receives::attach(ibv_qp* pair) {
  pair_ = pair;
  used_ = posted_;
  spare_.clear();
  for (Slot& slot : slots_) {
    if (!slot.is_lent) spare_.push_back(&slot);
  }
  return top_up();
}

Result<> Receives::promise(std::uint32_t count, Need need) {
  promised_ += count;
  const std::uint64_t at_hand = in_service() + spare_.size();
  Result<> outcome = at_hand < promised_ ? grow(promised_ - at_hand, need) : Result<>();
  if (outcome) outcome = top_up();
  if (!outcome) promised_ -= count;
  return outcome;
}

void Receives::give_back(Slot& slot) noexcept {
  slot.is_lent = false;
  --lent_;
  spare_.push_back(&slot);
  std::ignore = top_up();  // The buffer stays spare, and its queue pair's failure is reported by itself.
}

Result<> Receives::grow(std::size_t count, Need need) {
  const std::size_t size = adapter_.sizes.slot;
  return adapter_.memory.allocate(count * size, IBV_ACCESS_LOCAL_WRITE, need).map([&](Slab slab) {
    spare_.reserve(slots_.size() + count);
    for (std::size_t index = 0; index < count; ++index)
      spare_.push_back(&slots_.emplace_back(Slot{slab.data() + index * size, slab.registration->lkey}));
    slabs_.push_back(std::move(slab));
  });
}

Result<> Receives::top_up() {
  while (in_service() < promised_ && (shared_ != nullptr || pair_ != nullptr)) {
    if (spare_.empty()) [[unlikely]] {
      if (Result<> grown = grow(replacements_at_once, Need::vital); !grown) return grown;
    }
    Slot& slot = *spare_.back();
    ibv_sge buffer{std::bit_cast<std::uint64_t>(slot.data), adapter_.sizes.slot, slot.lkey};
    ibv_recv_wr request{.wr_id = std::bit_cast<std::uint64_t>(&slot), .sg_list = &buffer, .num_sge = 1};
    ibv_recv_wr* refused = nullptr;
    const int problem = shared_ != nullptr ? ::ibv_post_srq_recv(shared_, &request, &refused)
                                           : ::ibv_post_recv(pair_, &request, &refused);
    if (problem != 0) [[unlikely]]
      return fail_call("posting a receive", problem);
    slot.turn = ++posted_;
    spare_.pop_back();
  }
  return {};
}

}  // namespace weft::link::verbs
