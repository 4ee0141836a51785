// Sends and receives, tagged or not.

#include "ofi/endpoints/endpoint.hpp"
#include "ofi/transfers/tables.hpp"

namespace weft::ofi {
namespace {

using std::size_t;
using std::uint64_t;

constexpr uint64_t send_kind(Lane lane) noexcept {
  return FI_SEND | (lane == Lane::tagged ? FI_TAGGED : FI_MSG);
}

// A send with none of these is done as soon as the link has taken it.
constexpr uint64_t needs_operation =
    FI_TRIGGER | FI_FENCE | FI_TRANSMIT_COMPLETE | FI_DELIVERY_COMPLETE | FI_MATCH_COMPLETE;

[[gnu::noinline]] ssize_t send_slowly(EndpointHandle& handle, Entry& entry, const Order& order, Buffer data,
                                      uint64_t tag) {
  if (handle.sender == nullptr) return -FI_EOPNOTSUPP;
  // Short sends queue only while the link is full, and a program that injects may never turn the engine.
  if (data.size <= limits::inject_size && (order.flags & needs_operation) == 0 && !handle.sender->is_idle())
    handle.engine.progress(entry);
  return handle.sender->submit(entry, order, [&](Outgoing& operation) {
    operation.tag = tag;
    operation.size = data.size;
    operation.access.source = data;
  });
}

template <Lane lane>
[[gnu::always_inline]] inline ssize_t send(EndpointHandle& handle, const Buffer& data, fi_addr_t to,
                                           uint64_t tag, uint64_t flags, void* context,
                                           uint64_t remote_data = 0) {
  Entry entry = handle.engine.enter();
  const Route* route = handle.sender != nullptr ? handle.endpoint->known_route(to) : nullptr;
  if (route != nullptr && route->is_clear() && (flags & needs_operation) == 0 &&
      !Route::needs_ticket(lane, flags, remote_data) &&
      handle.engine.try_send(route->peer(), route->envelope(lane, tag, flags, remote_data), data,
                             fabric::Delivery::may_gather)) [[likely]] {
    handle.sender->outlet.succeed({context, send_kind(lane)}, flags, data.size);
    return 0;
  }
  return send_slowly(handle, entry, {to, send_kind(lane), flags, context, remote_data},
                     {data.base, data.size, data.layout}, tag);
}

template <Lane lane>
ssize_t send_vector(EndpointHandle& handle, const iovec* parts, size_t count, fi_addr_t to, uint64_t tag,
                    uint64_t flags, void* context, uint64_t remote_data) {
  Scatter memory;
  if (!memory.take(parts, count)) return -FI_EINVAL;
  if (!are_among(flags, transmit_flags)) return -FI_EBADFLAGS;
  return send<lane>(handle, memory.buffer(), to, tag, flags, context, remote_data);
}

template <Lane lane>
[[gnu::always_inline]] inline ssize_t inject(EndpointHandle& handle, const void* data, size_t size,
                                             fi_addr_t to, uint64_t tag, uint64_t flags = 0,
                                             uint64_t remote_data = 0) {
  if (size > limits::inject_size) return -FI_EMSGSIZE;
  return send<lane>(handle, Buffer::of(data, size), to, tag, flags | FI_INJECT | silent, nullptr,
                    remote_data);
}

[[gnu::noinline]] ssize_t receive_slowly(EndpointHandle& handle, Entry& entry, const Wish& wish) {
  if (handle.mailbox == nullptr) return -FI_EOPNOTSUPP;
  Mailbox& mailbox = *handle.mailbox->served_by;
  const bool takes_claimed = (wish.flags & (FI_CLAIM | FI_PEEK)) == FI_CLAIM;
  const Route* from = nullptr;
  if (handle.is_directed && wish.from != FI_ADDR_UNSPEC && !takes_claimed) {
    // Each endpoint has its own route to a peer, and a receive can name only one.
    if (handle.endpoint == nullptr && mailbox.sharers.size() != 1) return -FI_EOPNOTSUPP;
    from = (handle.endpoint != nullptr ? handle.endpoint : mailbox.sharers.front())->route_for(wish.from);
    if (from == nullptr) return -FI_EINVAL;
  }
  return mailbox.receive(entry, wish, from);
}

template <Lane lane>
[[gnu::always_inline]] inline ssize_t receive(EndpointHandle& handle, const Buffer& data, fi_addr_t from,
                                              uint64_t tag, uint64_t ignore, uint64_t flags, void* context) {
  if constexpr (lane == Lane::tagged) flags &= ~FI_MULTI_RECV;  // An endpoint's default is for the others.
  Entry entry = handle.engine.enter();
  bool is_plain =
      handle.mailbox != nullptr && (flags & ~(FI_COMPLETION | FI_MORE)) == 0 && data.is_contiguous();
  std::int32_t source = fabric::any_source;
  if (handle.is_directed && from != FI_ADDR_UNSPEC) {
    const Route* route = handle.endpoint != nullptr ? handle.endpoint->known_route(from) : nullptr;
    is_plain = is_plain && route != nullptr && !route->has_died();
    if (is_plain) source = static_cast<std::int32_t>(route->number);
  }
  if (is_plain && handle.mailbox->served_by->try_receive({lane, data, from, tag, ignore, flags, context},
                                                         source)) [[likely]] {
    return 0;
  }
  return receive_slowly(handle, entry,
                        {lane, {data.base, data.size, data.layout}, from, tag, ignore, flags, context});
}

template <Lane lane>
ssize_t receive_vector(EndpointHandle& handle, const iovec* parts, size_t count, fi_addr_t from, uint64_t tag,
                       uint64_t ignore, uint64_t flags, void* context) {
  constexpr uint64_t not_here = lane == Lane::tagged ? FI_MULTI_RECV : FI_PEEK | FI_CLAIM | FI_DISCARD;
  if (!are_among(flags, receive_flags & ~not_here)) return -FI_EBADFLAGS;
  Scatter memory;
  if ((flags & (FI_PEEK | FI_DISCARD)) == 0 && !memory.take(parts, count)) return -FI_EINVAL;
  return receive<lane>(handle, memory.buffer(), from, tag, ignore, flags, context);
}

// An untagged message has its completion data where the tag would be, so its receive ignores all of that.
namespace untagged {

constexpr Lane lane = Lane::untagged;

ssize_t recv(EndpointHandle& handle, void* data, size_t size, void* /*region*/, fi_addr_t from,
             void* context) {
  return receive<lane>(handle, Buffer::of(data, size), from, 0, UINT64_MAX, handle.receive_flags, context);
}
ssize_t recvv(EndpointHandle& handle, const iovec* parts, void** /*regions*/, size_t count, fi_addr_t from,
              void* context) {
  return receive_vector<lane>(handle, parts, count, from, 0, UINT64_MAX, handle.receive_flags, context);
}
ssize_t recvmsg(EndpointHandle& handle, const fi_msg* message, uint64_t flags) {
  return receive_vector<lane>(handle, message->msg_iov, message->iov_count, message->addr, 0, UINT64_MAX,
                              flags, message->context);
}
ssize_t send(EndpointHandle& handle, const void* data, size_t size, void* /*region*/, fi_addr_t to,
             void* context) {
  return ofi::send<lane>(handle, Buffer::of(data, size), to, 0, handle.send_flags, context);
}
ssize_t sendv(EndpointHandle& handle, const iovec* parts, void** /*regions*/, size_t count, fi_addr_t to,
              void* context) {
  return send_vector<lane>(handle, parts, count, to, 0, handle.send_flags, context, 0);
}
ssize_t sendmsg(EndpointHandle& handle, const fi_msg* message, uint64_t flags) {
  return send_vector<lane>(handle, message->msg_iov, message->iov_count, message->addr, 0, flags,
                           message->context, message->data);
}
ssize_t inject(EndpointHandle& handle, const void* data, size_t size, fi_addr_t to) {
  return ofi::inject<lane>(handle, data, size, to, 0);
}
ssize_t senddata(EndpointHandle& handle, const void* data, size_t size, void* /*region*/,
                 uint64_t remote_data, fi_addr_t to, void* context) {
  return ofi::send<lane>(handle, Buffer::of(data, size), to, 0, handle.send_flags | FI_REMOTE_CQ_DATA,
                         context, remote_data);
}
ssize_t injectdata(EndpointHandle& handle, const void* data, size_t size, uint64_t remote_data,
                   fi_addr_t to) {
  return ofi::inject<lane>(handle, data, size, to, 0, FI_REMOTE_CQ_DATA, remote_data);
}

}  // namespace untagged

namespace tagged {

constexpr Lane lane = Lane::tagged;

ssize_t recv(EndpointHandle& handle, void* data, size_t size, void* /*region*/, fi_addr_t from, uint64_t tag,
             uint64_t ignore, void* context) {
  return receive<lane>(handle, Buffer::of(data, size), from, tag, ignore, handle.receive_flags, context);
}
ssize_t recvv(EndpointHandle& handle, const iovec* parts, void** /*regions*/, size_t count, fi_addr_t from,
              uint64_t tag, uint64_t ignore, void* context) {
  return receive_vector<lane>(handle, parts, count, from, tag, ignore, handle.receive_flags & ~FI_MULTI_RECV,
                              context);
}
ssize_t recvmsg(EndpointHandle& handle, const fi_msg_tagged* message, uint64_t flags) {
  return receive_vector<lane>(handle, message->msg_iov, message->iov_count, message->addr, message->tag,
                              message->ignore, flags, message->context);
}
ssize_t send(EndpointHandle& handle, const void* data, size_t size, void* /*region*/, fi_addr_t to,
             uint64_t tag, void* context) {
  return ofi::send<lane>(handle, Buffer::of(data, size), to, tag, handle.send_flags, context);
}
ssize_t sendv(EndpointHandle& handle, const iovec* parts, void** /*regions*/, size_t count, fi_addr_t to,
              uint64_t tag, void* context) {
  return send_vector<lane>(handle, parts, count, to, tag, handle.send_flags, context, 0);
}
ssize_t sendmsg(EndpointHandle& handle, const fi_msg_tagged* message, uint64_t flags) {
  return send_vector<lane>(handle, message->msg_iov, message->iov_count, message->addr, message->tag, flags,
                           message->context, message->data);
}
ssize_t inject(EndpointHandle& handle, const void* data, size_t size, fi_addr_t to, uint64_t tag) {
  return ofi::inject<lane>(handle, data, size, to, tag);
}
ssize_t senddata(EndpointHandle& handle, const void* data, size_t size, void* /*region*/,
                 uint64_t remote_data, fi_addr_t to, uint64_t tag, void* context) {
  return ofi::send<lane>(handle, Buffer::of(data, size), to, tag, handle.send_flags | FI_REMOTE_CQ_DATA,
                         context, remote_data);
}
ssize_t injectdata(EndpointHandle& handle, const void* data, size_t size, uint64_t remote_data, fi_addr_t to,
                   uint64_t tag) {
  return ofi::inject<lane>(handle, data, size, to, tag, FI_REMOTE_CQ_DATA, remote_data);
}

}  // namespace tagged
}  // namespace

fi_ops_msg message_table{sizeof(fi_ops_msg),
                         Via<&untagged::recv>::call,
                         Via<&untagged::recvv>::call,
                         Via<&untagged::recvmsg>::call,
                         Via<&untagged::send>::call,
                         Via<&untagged::sendv>::call,
                         Via<&untagged::sendmsg>::call,
                         Via<&untagged::inject>::call,
                         Via<&untagged::senddata>::call,
                         Via<&untagged::injectdata>::call};

fi_ops_tagged tagged_table{sizeof(fi_ops_tagged),        Via<&tagged::recv>::call,
                           Via<&tagged::recvv>::call,    Via<&tagged::recvmsg>::call,
                           Via<&tagged::send>::call,     Via<&tagged::sendv>::call,
                           Via<&tagged::sendmsg>::call,  Via<&tagged::inject>::call,
                           Via<&tagged::senddata>::call, Via<&tagged::injectdata>::call};

}  // namespace weft::ofi
