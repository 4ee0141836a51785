// The connection manager, for iWARP. A listener's port is its place in the table.

#include <algorithm>
#include <cerrno>

#include "base/key.hpp"
#include "link/verbs/fake/fabric.hpp"

namespace weft::fake {
namespace {

struct EventChannel : rdma_event_channel, Counted {
  Bell bell;
  int ids = 0;
};
struct LocalId : rdma_cm_id, Counted {
  int index;
  bool has_event_out = false;
};

Id& shared(rdma_cm_id* id) { return tables().ids[static_cast<LocalId*>(id)->index]; }

int new_id(BellName bell) {
  const int index = take_entry(tables().ids);
  tables().ids[index] = {.is_used = true, .bell = bell, .peer = -1};
  tables().ids_ever_used = std::max(tables().ids_ever_used, index + 1);
  return index;
}

std::span<Id> all_ids() { return std::span(tables().ids).first(tables().ids_ever_used); }

void raise(Id& id, rdma_cm_event_type event) {
  id.events[id.tail++ % id.events.size()] = event;
  Bell::ring(id.bell);
}

rdma_cm_id* make_local(rdma_event_channel* channel, int index, void* context) {
  ++static_cast<EventChannel*>(channel)->ids;
  return tables().ids[index].local = new LocalId{{.channel = channel, .context = context}, {}, index};
}

void part(Id& id) {
  if (id.peer < 0) return;
  Id& peer = tables().ids[std::exchange(id.peer, -1)];
  peer.peer = -1;
  if (id.wanted.qp_num == 0 || peer.wanted.qp_num == 0) {
    if (peer.local == nullptr) peer.is_used = false;
    if (peer.wanted.qp_num != 0) raise(peer, RDMA_CM_EVENT_REJECTED);
    return;
  }
  for (Id* end : {&id, &peer}) {
    raise(*end, RDMA_CM_EVENT_DISCONNECTED);
    fail_pair(static_cast<int>(end->wanted.qp_num));
  }
}

rdma_event_channel* create_event_channel() {
  const Lock lock;
  if (call_fails()) return nullptr;
  auto* channel = new EventChannel{};
  channel->fd = channel->bell.fd();
  return channel;
}

void destroy_event_channel(rdma_event_channel* channel) {
  const Lock lock;
  require(static_cast<EventChannel*>(channel)->ids == 0, "an event channel outlives its ids");
  delete static_cast<EventChannel*>(channel);
}

int get_event(rdma_event_channel* channel, rdma_cm_event** event) {
  const Lock lock;
  const Bell& bell = static_cast<EventChannel*>(channel)->bell;
  for (Id& id : all_ids()) {
    if (!id.is_used || id.bell != bell.name || id.head == id.tail) continue;
    if (id.local == nullptr) make_local(channel, static_cast<int>(&id - tables().ids.data()), nullptr);
    static_cast<LocalId*>(id.local)->has_event_out = true;
    *event = new rdma_cm_event{.id = id.local, .event = id.events[id.head++ % id.events.size()]};
    (*event)->param.conn = {.private_data = id.greeting.data(), .private_data_len = sizeof id.greeting};
    return 0;
  }
  bell.silence();
  return -1;
}

int ack_event(rdma_cm_event* event) {
  static_cast<LocalId*>(event->id)->has_event_out = false;
  delete event;
  return 0;
}

int create_id(rdma_event_channel* channel, rdma_cm_id** id, void* context, rdma_port_space /*space*/) {
  const Lock lock;
  if (call_fails()) return -1;
  *id = make_local(channel, new_id(static_cast<EventChannel*>(channel)->bell.name), context);
  return 0;
}

int destroy_id(rdma_cm_id* id) {
  const Lock lock;
  require(!static_cast<LocalId*>(id)->has_event_out, "an id's events are acknowledged before it goes");
  part(shared(id));
  for (Id& call : all_ids()) {
    if (!shared(id).is_listening || !call.is_used || call.bell != shared(id).bell || call.local != nullptr)
      continue;
    part(call);
    call.is_used = false;
  }
  shared(id).is_used = false;
  --static_cast<EventChannel*>(id->channel)->ids;
  delete static_cast<LocalId*>(id);
  return 0;
}

int set_option(rdma_cm_id* /*id*/, int /*level*/, int /*name*/, void* value, std::size_t /*size*/) {
  controls().last_type_of_service = *static_cast<std::uint8_t*>(value);
  return 0;
}

int bind(rdma_cm_id* id, sockaddr* /*address*/) {
  const Lock lock;
  id->route.addr.src_sin.sin_port = static_cast<LocalId*>(id)->index;
  return call_fails() ? -1 : 0;
}

bool finds_port_taken() {
  if (controls().ports_in_use == 0) return false;
  --controls().ports_in_use;
  errno = EADDRINUSE;
  return true;
}

int listen(rdma_cm_id* id, int /*backlog*/) {
  const Lock lock;
  if (finds_port_taken()) return -1;
  shared(id).is_listening = true;
  return call_fails() ? -1 : 0;
}

int resolve_address(rdma_cm_id* id, sockaddr* /*from*/, sockaddr* to, int /*milliseconds*/) {
  const Lock lock;
  id->route.addr.dst_sin = *reinterpret_cast<sockaddr_in*>(to);
  raise(shared(id), call_fails() ? RDMA_CM_EVENT_ADDR_ERROR : RDMA_CM_EVENT_ADDR_RESOLVED);
  return 0;
}

int resolve_route(rdma_cm_id* id, int /*milliseconds*/) {
  const Lock lock;
  if (call_fails()) return -1;
  raise(shared(id), RDMA_CM_EVENT_ROUTE_RESOLVED);
  return 0;
}

bool takes(const rdma_conn_param& wanted) {
  const Pair& pair = tables().pairs.at(wanted.qp_num);
  const int depth = profile_of(pair.card).read_depth;
  errno = EINVAL;
  return pair.is_used && pair.attributes.qp_state == IBV_QPS_INIT && wanted.initiator_depth <= depth &&
         wanted.responder_resources <= depth && wanted.private_data_len <= sizeof(Id::greeting) &&
         !call_fails();
}

int connect(rdma_cm_id* handle, rdma_conn_param* wanted) {
  const Lock lock;
  if (!takes(*wanted) || finds_port_taken()) return -1;
  Id& id = shared(handle);
  const Id& listener = tables().ids.at(handle->route.addr.dst_sin.sin_port);
  if (!listener.is_used || !listener.is_listening || controls().switch_mtu == 0) {
    raise(id, RDMA_CM_EVENT_UNREACHABLE);
    return 0;
  }
  id.wanted = *wanted;
  id.peer = new_id(listener.bell);
  Id& call = tables().ids[id.peer];
  call.peer = static_cast<LocalId*>(handle)->index;
  std::memcpy(call.greeting.data(), wanted->private_data, wanted->private_data_len);
  raise(call, RDMA_CM_EVENT_CONNECT_REQUEST);
  return 0;
}

int accept(rdma_cm_id* handle, rdma_conn_param* wanted) {
  const Lock lock;
  Id& id = shared(handle);
  errno = ECONNRESET;
  if (id.peer < 0 || !takes(*wanted)) return -1;
  id.wanted = *wanted;
  Id& caller = tables().ids[id.peer];
  const auto stream = make_random<std::uint32_t>();
  for (const auto& [end, other] : {std::pair(&id, &caller), std::pair(&caller, &id)}) {
    Pair& pair = tables().pairs[end->wanted.qp_num];
    pair.must_hear_first = end == &id;
    pair.attributes.qp_state = IBV_QPS_RTS;
    pair.attributes.dest_qp_num = other->wanted.qp_num;
    pair.attributes.sq_psn = pair.attributes.rq_psn = stream;
    pair.attributes.max_rd_atomic = end->wanted.initiator_depth;
    pair.attributes.max_dest_rd_atomic = end->wanted.responder_resources;
    raise(*end, RDMA_CM_EVENT_ESTABLISHED);
  }
  return 0;
}

int reject(rdma_cm_id* id, const void* /*data*/, std::uint8_t /*size*/) {
  const Lock lock;
  part(shared(id));
  return 0;
}

}  // namespace

void tell_manager_of_failure(int number) {
  for (Id& id : all_ids()) {
    if (id.is_used && std::cmp_equal(id.wanted.qp_num, number)) part(id);
  }
}

link::verbs::Calls::Manager manager_calls() {
  return {create_event_channel,
          destroy_event_channel,
          get_event,
          ack_event,
          create_id,
          destroy_id,
          set_option,
          bind,
          listen,
          resolve_address,
          resolve_route,
          connect,
          accept,
          reject};
}

}  // namespace weft::fake
