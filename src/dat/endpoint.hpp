#pragma once

#include "dat/connection.hpp"
#include "dat/events.hpp"
#include "dat/receive_queue.hpp"
#include "dat/request_queue.hpp"

namespace weft::dat {

/// An endpoint (EP).
class Endpoint final : public Typed<DAT_HANDLE_TYPE_EP, DAT_INVALID_HANDLE_EP> {
 public:
  Endpoint(Adapter& adapter, std::shared_ptr<SharedQueue> its_shared_queue)
      : Typed(adapter), shared_queue(std::move(its_shared_queue)), requests(*this), own_receives(*this) {}
  void close(Entry& entry) override;

  [[nodiscard]] ReceiveQueue& receives() noexcept {
    return shared_queue ? shared_queue->receives : own_receives;
  }

  [[noreturn]] void refuse_in_this_state() const;
  /// Refuses unless it is in that state, and has all that a connection needs.
  void require_connectable(DAT_EP_STATE wanted) const;

  DAT_EP_STATE state = DAT_EP_STATE_UNCONNECTED;
  DAT_EP_ATTR attributes{};
  std::shared_ptr<Zone> zone;
  std::shared_ptr<Dispatcher> receive_events;
  std::shared_ptr<Dispatcher> request_events;
  std::shared_ptr<Dispatcher> connection_events;
  std::shared_ptr<SharedQueue> shared_queue;
  /// From connecting or accepting until a reset.
  std::shared_ptr<Connection> connection;
  RequestQueue requests;
  ReceiveQueue own_receives;
};

}  // namespace weft::dat
