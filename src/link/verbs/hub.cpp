#include "link/verbs/hub.hpp"

#include <array>

#include "link/verbs/wire.hpp"

namespace weft::link::verbs {
namespace {

constexpr std::size_t batch_size = 16;

}  // namespace

Result<std::unique_ptr<Hub>> Hub::open(Adapter& adapter, ibv_comp_channel* channel, std::uint32_t seats) {
  const Calls& calls = adapter.calls();
  const ibv_device_attr& device = adapter.port.device;
  const std::uint32_t receives = adapter.sizes.largest_window + spare_receives;
  const std::uint32_t completions = adapter.sizes.send_depth + receives;
  const std::uint32_t shared_seats = device.max_srq > 0 ? device.max_srq_wr / receives : 0;
  seats = std::min({seats, device.max_cqe / completions, shared_seats != 0 ? shared_seats : seats});

  std::unique_ptr<Hub> hub(new Hub(adapter));
  hub->free_seats_ = seats;
  hub->queue_ = own(calls.create_cq(adapter.port.context.get(), static_cast<int>(seats * completions),
                                    hub.get(), channel, 0),
                    calls.destroy_cq);
  if (!hub->queue_) return fail_call("making a completion queue");
  if (shared_seats != 0) {
    ibv_srq_init_attr wanted{.attr = {.max_wr = seats * receives, .max_sge = 1}};
    hub->shared_queue_ = own(calls.create_srq(adapter.memory.domain(), &wanted), calls.destroy_srq);
    hub->shared_receives_.emplace(adapter, hub->shared_queue_.get());
  }
  return hub;
}

Hub::~Hub() { shared_queue_.reset(); }  // Before the buffers that are posted on it.

void Hub::retire(Owned<ibv_qp> pair) noexcept {
  const std::uint32_t number = pair->qp_num;
  clients_.erase(number);
  // Destroying a pair discards its completions on some devices, and with them our shared buffers.
  ibv_qp_attr stopped{.qp_state = IBV_QPS_ERR};
  adapter_.calls().modify_qp(pair.get(), &stopped, IBV_QP_STATE);
  while (fetch() == batch_size) {
  }
  pair.reset();
  while (fetch() == batch_size) {
  }
  // The next pair may get the same number, so they must go now.
  for (ibv_wc& completion : std::span(fetched_).subspan(delivered_)) {
    if (completion.wr_id == 0 || completion.qp_num != number) continue;
    if (shared_queue_ && !is_send(completion)) {
      shared_receives_->lend(slot_of(completion));
      shared_receives_->give_back(slot_of(completion));
    }
    completion.wr_id = 0;
  }
}

bool Hub::poll() {
  if (fetch() == 0 && fetched_.empty()) return false;
  deliver();
  return true;
}

void Hub::drain() {
  while (fetch() == batch_size) {
  }
  deliver();
}

std::size_t Hub::fetch() {
  std::array<ibv_wc, batch_size> batch;
  const int count = ::ibv_poll_cq(queue_.get(), batch.size(), batch.data());
  if (count <= 0) return 0;
  fetched_.insert(fetched_.end(), batch.begin(), batch.begin() + count);
  return count;
}

void Hub::deliver() {
  // By index and by value, since a callback may retire a pair.
  while (delivered_ < fetched_.size()) {
    const ibv_wc completion = fetched_[delivered_++];
    if (completion.wr_id == 0) continue;
    if (const auto client = clients_.find(completion.qp_num); client != clients_.end())
      client->second->on_completion(completion);
  }
  fetched_.clear();
  delivered_ = 0;
}

void Hub::arm() noexcept {
  if (!is_armed_) is_armed_ = ::ibv_req_notify_cq(queue_.get(), 0) == 0;
}

}  // namespace weft::link::verbs
