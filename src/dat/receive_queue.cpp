#include "dat/receive_queue.hpp"

#include <bit>

#include "dat/endpoint.hpp"
#include "dat/switchboard.hpp"

namespace weft::dat {
namespace {

DAT_DTO_COMPLETION_STATUS reception_status(const Reception& reception) noexcept {
  if (reception.receive.outcome == Errc::ok) return DAT_DTO_SUCCESS;
  if (reception.receive.outcome != Errc::truncated) return DAT_DTO_ERR_FLUSHED;
  return reception.is_disarmed ? DAT_DTO_ERR_LOCAL_PROTECTION : DAT_DTO_ERR_LOCAL_LENGTH;
}

}  // namespace

void Reception::on_received() {
  is_settled = true;
  queue->deliver();
}

ReceiveQueue::ReceiveQueue(Object& owner)
    : owner_(owner), station_(owner.station), inbox_(station_.fresh_context()) {
  station_.receive_queues.insert(this);
}

ReceiveQueue::~ReceiveQueue() { station_.receive_queues.erase(this); }

void ReceiveQueue::post(const Zone* zone, DAT_COUNT count, const DAT_LMR_TRIPLET* segments,
                        DAT_DTO_COOKIE cookie) {
  const auto recycle = [&](Reception* unused) { station_.receptions.recycle(unused); };
  std::unique_ptr<Reception, decltype(recycle)> reception(station_.receptions.make(), recycle);
  reception->local.assign(station_, zone, count, segments, Segments::Use::receive_into);
  reception->queue = this;
  reception->cookie = cookie;
  reception->receive.data = reception->local.buffer();
  reception->receive.report_to<&Reception::on_received>(*reception);
  ++count_;
  submit(*reception.release());
}

void ReceiveQueue::submit(Reception& reception) {
  reception.is_settled = false;
  reception.receive.pattern = anything_in(inbox_);
  reception.receive.message.peer = fabric::no_peer;
  posted_.push_back(reception);
  station_.engine.post(reception.receive);
}

void ReceiveQueue::cancel() {
  for (Reception* next = posted_.front(); next != nullptr; next = Queue::after(*next))
    station_.engine.cancel(next->receive);
}

void ReceiveQueue::disarm_all_in(const Window& window) noexcept {
  for (const ReceiveQueue* queue : window.station.receive_queues) {
    for (Reception* next = queue->posted_.front(); next != nullptr; next = Queue::after(*next)) {
      if (next->is_matched() || !next->local.lie_in(window)) continue;
      next->receive.data = {};
      next->is_disarmed = true;
    }
  }
}

DAT_COUNT ReceiveQueue::count_unmatched() const noexcept {
  DAT_COUNT unmatched = count_;
  for (const Reception* next = posted_.front(); next != nullptr && next->is_matched();
       next = Queue::after(*next))
    --unmatched;
  return unmatched;
}

DAT_COUNT ReceiveQueue::count_matched_by(const Connection& connection) const noexcept {
  DAT_COUNT matched = 0;
  for (const Reception* next = posted_.front(); next != nullptr && next->is_matched();
       next = Queue::after(*next))
    matched += next->receive.message.envelope.source == connection.number() ? 1 : 0;
  return matched;
}

void ReceiveQueue::deliver() {
  if (owner_.type == DAT_HANDLE_TYPE_EP) {
    auto& endpoint = static_cast<Endpoint&>(owner_);
    while (!posted_.empty() && posted_.front()->is_settled) complete(*posted_.front(), endpoint);
    return;
  }
  // A long message holds up only those behind it on its own connection.
  std::vector<std::int32_t> held_up;
  for (Reception *reception = posted_.front(), *next = nullptr; reception != nullptr; reception = next) {
    next = Queue::after(*reception);
    // If it is done, its own callback is coming, and goes on from here.
    if (!reception->is_settled && (!reception->is_matched() || reception->receive.is_done())) break;
    if (!reception->is_matched()) {
      remove(*reception);
      continue;
    }
    const std::int32_t sender = reception->receive.message.envelope.source;
    if (!reception->is_settled) {
      held_up.push_back(sender);
    } else if (std::ranges::count(held_up, sender) == 0) {
      const Connection* connection = station_.switchboard->find(sender);
      Endpoint* endpoint = connection != nullptr ? connection->endpoint() : nullptr;
      if (endpoint != nullptr && endpoint->state != DAT_EP_STATE_DISCONNECTED) {
        complete(*reception, *endpoint);
      } else if (owner_.is_revoked()) {
        remove(*reception);
      } else {  // The message came too late, and the buffer serves another.
        posted_.erase(*reception);
        submit(*reception);
      }
    }
  }
  check_low_watermark();
}

void ReceiveQueue::complete(Reception& reception, Endpoint& endpoint) {
  Connection* connection = endpoint.connection.get();
  // Data may overtake the caller's signal.
  if (reception.is_matched() && connection != nullptr) connection->note_ready();

  const DAT_DTO_COMPLETION_STATUS status = reception_status(reception);
  DAT_EVENT& event = endpoint.receive_events->post(DAT_DTO_COMPLETION_EVENT);
  auto& completion = event.event_data.dto_completion_event_data;
  completion = {endpoint.handle(), reception.cookie, status, 0, DAT_DTO_RECEIVE};
  if (status == DAT_DTO_SUCCESS) {
    const fabric::MessageInfo& message = reception.receive.message;
    const auto label = std::bit_cast<Label>(message.envelope.tag);
    completion.transfered_length = label.is_write != 0 ? label.written : message.size;
    if (label.is_write != 0) {
      completion.operation = static_cast<DAT_DTOS>(DAT_IB_DTO_RECV_IMMED);
      extend(event, DAT_IB_RDMA_WRITE_IMMED_DATA, label.immediate);
    }
  }
  remove(reception);

  if (connection == nullptr) return;
  if (status != DAT_DTO_SUCCESS && status != DAT_DTO_ERR_FLUSHED) connection->break_off();
  if (connection->is_ending()) connection->wind_down();
}

void ReceiveQueue::remove(Reception& reception) noexcept {
  posted_.erase(reception);
  --count_;
  station_.receptions.recycle(&reception);
}

void ReceiveQueue::set_low_watermark(DAT_COUNT mark) {
  low_watermark_ = mark;
  check_low_watermark();
}

// The standard gives this event no number. It has the one that the verbs providers use.
void ReceiveQueue::check_low_watermark() {
  if (low_watermark_ == 0 || count_unmatched() >= low_watermark_) return;
  low_watermark_ = 0;
  owner_.adapter().post_async_event(DAT_ASYNC_ERROR_EP_BROKEN, owner_, DAT_SRQ_LOW_WATERMARK_EVENT);
}

}  // namespace weft::dat
