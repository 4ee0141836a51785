// The calls that post on an endpoint.

#include <cstdarg>

#include "dat/calls.hpp"
#include "dat/endpoint.hpp"

namespace weft::dat {
namespace {

using Kind = Request::Kind;
using Use = Segments::Use;

struct Order {
  Kind kind;
  DAT_COUNT count;
  const DAT_LMR_TRIPLET* segments;
  DAT_DTO_COOKIE cookie;
  const DAT_RMR_TRIPLET* remote;
  DAT_COMPLETION_FLAGS flags;
  DAT_UINT32 immediate;
  std::array<std::uint64_t, 2> operands;
};

DAT_SEG_LENGTH size_of(const Order& order, DAT_SEG_LENGTH local) {
  if (order.kind == Kind::send) return local;
  require_argument(order.remote != nullptr, 5);
  if (order.kind == Kind::read) return std::min(local, order.remote->segment_length);
  if (order.kind == Kind::write || order.kind == Kind::write_with_immediate) {
    require(local <= order.remote->segment_length, DAT_LENGTH_ERROR);
    return local;
  }
  constexpr DAT_SEG_LENGTH word = sizeof(std::uint64_t);
  require(local >= word, DAT_LENGTH_ERROR);
  require_argument(order.remote->virtual_address % word == 0, 5);
  return word;
}

DAT_RETURN post(Entry& entry, Endpoint& endpoint, const Order& order) {
  if (!endpoint.requests.make_room(entry)) return no_room;
  RequestQueue::Draft request = endpoint.requests.draft(order.kind, order.cookie, order.flags);
  const bool is_outward =
      order.kind == Kind::send || order.kind == Kind::write || order.kind == Kind::write_with_immediate;
  request->local.assign(endpoint.station, endpoint.zone.get(), order.count, order.segments,
                        is_outward ? Use::source : Use::read_into);
  request->size = size_of(order, request->local.size());
  if (order.remote != nullptr) request->remote = *order.remote;
  request->immediate = order.immediate;
  request->operands = order.operands;
  endpoint.requests.post(std::move(request));
  return DAT_SUCCESS;
}

DAT_RETURN post_send(Entry& entry, Endpoint& endpoint, DAT_COUNT count, DAT_LMR_TRIPLET* segments,
                     DAT_DTO_COOKIE cookie, DAT_COMPLETION_FLAGS flags) {
  return post(entry, endpoint, {Kind::send, count, segments, cookie, nullptr, flags});
}

template <Kind kind>
DAT_RETURN post_rdma(Entry& entry, Endpoint& endpoint, DAT_COUNT count, DAT_LMR_TRIPLET* segments,
                     DAT_DTO_COOKIE cookie, const DAT_RMR_TRIPLET* remote, DAT_COMPLETION_FLAGS flags) {
  return post(entry, endpoint, {kind, count, segments, cookie, remote, flags});
}

DAT_RETURN post_receive(Entry& entry, Endpoint& endpoint, DAT_COUNT count, DAT_LMR_TRIPLET* segments,
                        DAT_DTO_COOKIE cookie, DAT_COMPLETION_FLAGS /*flags*/) {
  require(!endpoint.shared_queue, DAT_INVALID_STATE, DAT_INVALID_STATE_SRQ_IN_USE);
  require(endpoint.receive_events != nullptr, DAT_INVALID_STATE, DAT_INVALID_STATE_EP_EVD_RECV);
  ReceiveQueue& receives = endpoint.own_receives;
  if (receives.count() >= endpoint.attributes.max_recv_dtos) return no_room;
  receives.post(endpoint.zone.get(), count, segments, cookie);
  if (endpoint.connection && endpoint.connection->has_stopped_receiving()) [[unlikely]] {
    receives.cancel();
    endpoint.station.engine.progress(entry);
  }
  return DAT_SUCCESS;
}

}  // namespace

DAT_RETURN post_extension(DAT_EP_HANDLE endpoint, DAT_EXTENDED_OP operation, va_list arguments) noexcept {
  Order order{.count = 1};
  if (operation == DAT_IB_RDMA_WRITE_IMMED_OP) {
    order.kind = Kind::write_with_immediate;
    order.count = va_arg(arguments, DAT_COUNT);
  } else if (operation == DAT_IB_FETCH_AND_ADD_OP) {
    order.kind = Kind::fetch_add;
    order.operands[0] = va_arg(arguments, DAT_UINT64);
  } else if (operation == DAT_IB_CMP_AND_SWAP_OP) {
    order.kind = Kind::compare_swap;
    // The engine takes the new value first.
    order.operands[1] = va_arg(arguments, DAT_UINT64);
    order.operands[0] = va_arg(arguments, DAT_UINT64);
  } else {
    return error(DAT_NOT_IMPLEMENTED);
  }
  order.segments = va_arg(arguments, DAT_LMR_TRIPLET*);
  order.cookie = va_arg(arguments, DAT_DTO_COOKIE);
  order.remote = va_arg(arguments, DAT_RMR_TRIPLET*);
  if (order.kind == Kind::write_with_immediate) order.immediate = va_arg(arguments, DAT_UINT32);
  order.flags = static_cast<DAT_COMPLETION_FLAGS>(va_arg(arguments, int));
  return call<post>(endpoint, order);
}

void add_transfer_calls(DAT_PROVIDER& table) {
  table.ep_post_send_func = call<post_send>;
  table.ep_post_recv_func = call<post_receive>;
  table.ep_post_rdma_write_func = call<post_rdma<Kind::write>>;
  table.ep_post_rdma_read_func = call<post_rdma<Kind::read>>;
}

}  // namespace weft::dat
