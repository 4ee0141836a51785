#include "dat/request_queue.hpp"

#include <bit>

#include "dat/endpoint.hpp"

namespace weft::dat {
namespace {

using Kind = Request::Kind;
using fabric::Access;

struct Traits {
  int operation;
  unsigned privilege;  // That the window needs. Zero if there is no access.
  Access::Kind access;
  std::optional<DAT_IB_EXT_TYPE> extension;
};

// In the order of Request::Kind.
constexpr std::array<Traits, 7> all_traits{{
    {DAT_DTO_SEND},
    {DAT_DTO_RDMA_WRITE, DAT_MEM_PRIV_REMOTE_WRITE_FLAG, Access::Kind::put},
    {DAT_IB_DTO_RDMA_WRITE_IMMED, DAT_MEM_PRIV_REMOTE_WRITE_FLAG, Access::Kind::put, DAT_IB_RDMA_WRITE_IMMED},
    {DAT_DTO_RDMA_READ, DAT_MEM_PRIV_REMOTE_READ_FLAG, Access::Kind::get},
    {DAT_IB_DTO_FETCH_ADD, DAT_IB_MEM_PRIV_REMOTE_ATOMIC, Access::Kind::update, DAT_IB_FETCH_AND_ADD},
    {DAT_IB_DTO_CMP_SWAP, DAT_IB_MEM_PRIV_REMOTE_ATOMIC, Access::Kind::compare_swap, DAT_IB_CMP_AND_SWAP},
    {DAT_DTO_BIND_MW},
}};

const Traits& traits_of(const Request& request) noexcept {
  return all_traits[static_cast<std::size_t>(request.kind)];
}

DAT_DTO_COMPLETION_STATUS status_of(Errc outcome) noexcept {
  switch (outcome) {
    case Errc::ok:
      return DAT_DTO_SUCCESS;
    case Errc::stale_key:
    case Errc::out_of_range:
    case Errc::denied:
      return DAT_DTO_ERR_REMOTE_ACCESS;
    case Errc::cancelled:
    case Errc::peer_failed:
    case Errc::peer_closed:
    case Errc::unreachable:
      return DAT_DTO_ERR_FLUSHED;
    default:
      return DAT_DTO_ERR_REMOTE_RESPONDER;
  }
}

void aim(Request& request, fabric::PeerId peer, const FarWindow& window) noexcept {
  Access& access = request.access;
  access.kind = traits_of(request).access;
  access.is_confirmed = true;
  access.is_fenced = (request.flags & DAT_COMPLETION_BARRIER_FENCE_FLAG) != 0;
  access.peer = peer;
  access.region = window.region;
  access.target = {request.remote.virtual_address - window.base, request.size};
  (access.kind == Access::Kind::put ? access.source : access.result) = request.local.buffer();
  if (access.kind == Access::Kind::put || access.kind == Access::Kind::get) return;
  access.op = fabric::Operator::sum;
  access.element = fabric::Element::uint64;
  access.fetches = true;
  access.source = fabric::Buffer::of(request.operands.data(), sizeof request.operands);
}

}  // namespace

void Request::on_accessed() {
  is_accessing = false;
  status = status_of(access.outcome);
  queue->advance();
}

void Request::on_sent() {
  is_sending = false;
  status = status_of(send.outcome);
  queue->advance();
}

void RequestQueue::Recycle::operator()(Request* request) const noexcept {
  request->queue->endpoint_.station.requests.recycle(request);
}

bool RequestQueue::make_room(Entry& entry) {
  const DAT_COUNT most = endpoint_.attributes.max_request_dtos;
  if (count_ >= most) [[unlikely]]
    endpoint_.station.engine.progress(entry);
  return count_ < most;
}

RequestQueue::Draft RequestQueue::draft(Kind kind, DAT_DTO_COOKIE cookie, DAT_COMPLETION_FLAGS flags) {
  const DAT_EP_STATE state = endpoint_.state;
  if (state != DAT_EP_STATE_CONNECTED && state != DAT_EP_STATE_COMPLETION_PENDING && !is_flushing_)
    endpoint_.refuse_in_this_state();
  require(endpoint_.request_events != nullptr, DAT_INVALID_STATE, DAT_INVALID_STATE_EP_EVD_REQUEST);
  Request* request = endpoint_.station.requests.make();
  request->queue = this;
  request->kind = kind;
  request->cookie = cookie;
  request->flags = flags;
  return Draft(request);
}

void RequestQueue::post(Draft draft) {
  Request& request = *draft.release();
  pending_.push_back(request);
  ++count_;
  if (unsent_ == nullptr) unsent_ = &request;
  if (unstarted_ == nullptr) unstarted_ = &request;
  advance();
}

void RequestQueue::advance() {
  Connection& connection = *endpoint_.connection;
  if (!connection.is_established() && !is_flushing_) return;
  while (unstarted_ != nullptr && start_access(*unstarted_, connection))
    unstarted_ = Queue::after(*unstarted_);
  while (unsent_ != unstarted_ && start_message(*unsent_, connection)) unsent_ = Queue::after(*unsent_);
  while (pending_.front() != unsent_ && !pending_.front()->is_sending) retire(*pending_.pop_front());

  // A refusal breaks the connection once all before it is done. Of a peer's end, the connection hears itself.
  const Request* first = pending_.front();
  if (first == nullptr) {
    if (connection.is_ending()) connection.wind_down();
  } else if (first->status != DAT_DTO_SUCCESS && first->status != DAT_DTO_ERR_FLUSHED && !is_flushing_) {
    connection.break_off();
  }
}

void RequestQueue::flush() {
  if (std::exchange(is_flushing_, true)) return;
  for (Request* request = pending_.front(); request != unsent_; request = Queue::after(*request)) {
    if (request->is_sending) endpoint_.station.engine.cancel(request->send);
  }
  advance();
}

// Each of these two returns whether the next request may have its turn.
bool RequestQueue::start_access(Request& request, Connection& connection) {
  if (request.status != DAT_DTO_SUCCESS) return is_flushing_;
  if (is_flushing_) {
    request.status = DAT_DTO_ERR_FLUSHED;
    return true;
  }
  const unsigned privilege = traits_of(request).privilege;
  if (privilege == 0 || request.size == 0) return true;
  const FarWindow* window = connection.find_window(request.remote.rmr_context);
  if (window == nullptr) return false;
  const DAT_VADDR address = request.remote.virtual_address;
  if ((window->privileges & privilege) == 0 || address < window->base ||
      !fits(address - window->base, request.size, window->region.size)) {
    request.status = DAT_DTO_ERR_REMOTE_ACCESS;
    return false;
  }
  fabric::Engine& engine = endpoint_.station.engine;
  aim(request, connection.peer(), *window);
  request.access.report_to<&Request::on_accessed>(request);
  request.is_accessing = true;
  engine.post(request.access);
  // The program may now watch its memory for an answer, and not call us again.
  engine.flush();
  return true;
}

bool RequestQueue::start_message(Request& request, const Connection& connection) {
  if (request.is_accessing) return false;
  if (request.status != DAT_DTO_SUCCESS) return is_flushing_;
  const bool is_write = request.kind == Kind::write_with_immediate;
  if (request.kind != Kind::send && !is_write) return true;
  if (is_flushing_) {
    request.status = DAT_DTO_ERR_FLUSHED;
    return true;
  }
  fabric::Engine& engine = endpoint_.station.engine;
  const fabric::Envelope envelope =
      connection.envelope_for(is_write ? Label{request.immediate, request.size, 1} : Label{});
  const fabric::Buffer data = is_write ? fabric::Buffer{} : request.local.buffer();
  if (engine.try_send(connection.peer(), envelope, data, fabric::Delivery::now)) return true;

  request.send.envelope = envelope;
  request.send.data = data;
  request.send.peer = connection.peer();
  request.send.report_to<&Request::on_sent>(request);
  request.is_sending = true;
  engine.post(request.send, fabric::Delivery::now);
  engine.flush();
  return true;
}

void RequestQueue::retire(Request& request) {
  const Draft recycled(&request);
  --count_;
  const DAT_DTO_COMPLETION_STATUS status = has_failed_ ? DAT_DTO_ERR_FLUSHED : request.status;
  has_failed_ = status != DAT_DTO_SUCCESS;
  if (!has_failed_ && (request.flags & DAT_COMPLETION_SUPPRESS_FLAG) != 0) return;

  Dispatcher& events = *endpoint_.request_events;
  if (request.kind == Kind::bind) {
    events.post(DAT_RMR_BIND_COMPLETION_EVENT).event_data.rmr_completion_event_data = {
        request.bound, request.cookie, status};
    return;
  }
  const Traits& traits = traits_of(request);
  DAT_EVENT& event = events.post(DAT_DTO_COMPLETION_EVENT);
  event.event_data.dto_completion_event_data = {endpoint_.handle(), request.cookie, status,
                                                has_failed_ ? 0 : request.size,
                                                static_cast<DAT_DTOS>(traits.operation)};
  if (traits.extension) extend(event, *traits.extension);
}

}  // namespace weft::dat
