// The calls that make, change and destroy things.

#include <sys/eventfd.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>

#include "link/verbs/fake/fabric.hpp"

namespace weft::fake {
namespace {

constexpr std::array<std::string_view, 3> wire_names{"_ib", "_roce", "_iwarp"};
constexpr int gid_count = 8;
constexpr std::size_t page = 4096;

struct Device : ibv_device, Counted {
  int card;
};
struct Channel : ibv_comp_channel, Counted {
  Bell bell;
  std::vector<LocalCompletions*> queues;
};
struct LocalRegion : ibv_mr, Counted {};

Context& context_of(ibv_context* context) { return *static_cast<Context*>(context); }
const Profile& profile_behind(ibv_context* context) { return profile_of(context_of(context).card); }

std::nullptr_t refuse(int number) {
  errno = number;
  return nullptr;
}

int card_named(const std::string& name) {
  for (int card = 0;; ++card) {
    if (name == std::string(profile_of(card).name).append(wire_names[card % 3])) return card;
  }
}

ibv_device** get_device_list(int* count) {
  const Lock lock;
  *count = static_cast<int>(controls().cards.size());
  auto* list = new ibv_device* [*count + 1] {};
  for (int index = 0; index < *count; ++index) {
    const std::string& name = controls().cards[index];
    auto* device = new Device{{}, {}, card_named(name)};
    device->transport_type = wire_of(device->card) == Wire::iwarp ? IBV_TRANSPORT_IWARP : IBV_TRANSPORT_IB;
    name.copy(device->name, sizeof device->name - 1);
    (controls().sysfs + "/" + name).copy(device->ibdev_path, sizeof device->ibdev_path - 1);
    list[index] = device;
  }
  return list;
}

void free_device_list(ibv_device** list) {
  const Lock lock;
  for (ibv_device** next = list; *next != nullptr; ++next) delete static_cast<Device*>(*next);
  delete[] list;
}

ibv_context* open_device(ibv_device* device) {
  const Lock lock;
  if (call_fails()) return nullptr;
  auto* context =
      new Context{{}, {}, static_cast<Device*>(device)->card, *device, Fd(::eventfd(0, EFD_CLOEXEC))};
  context->device = &context->own_device;
  context->ops = data_path();
  context->async_fd = context->never_readable.get();
  return context;
}

int close_device(ibv_context* context) {
  const Lock lock;
  require(context_of(context).dependants == 0, "a device is closed last");
  delete &context_of(context);
  return 0;
}

int query_device(ibv_context* context, ibv_device_attr* device) {
  const Lock lock;
  const Profile& can = profile_behind(context);
  *device = {.max_qp_wr = can.max_qp_wr,
             .max_sge = can.max_sge,
             .max_sge_rd = can.max_sge_rd,
             .max_cqe = can.max_cqe,
             .max_qp_rd_atom = can.read_depth,
             .max_qp_init_rd_atom = can.read_depth,
             .atomic_cap = can.atomics,
             .max_srq = can.max_srq_wr != 0 ? 1000 : 0,
             .max_srq_wr = can.max_srq_wr,
             .phys_port_cnt = 1};
  return call_fails() ? EIO : 0;
}

int query_port(ibv_context* context, std::uint8_t /*number*/, ibv_port_attr* port) {
  const Lock lock;
  const int card = context_of(context).card;
  const bool is_ib = wire_of(card) == Wire::ib;
  *port = {
      .state = controls().ports_are_down ? IBV_PORT_DOWN : IBV_PORT_ACTIVE,
      .max_mtu = IBV_MTU_4096,
      .active_mtu = profile_behind(context).mtu,
      .gid_tbl_len = gid_count,
      .max_msg_sz = profile_behind(context).max_message,
      .pkey_tbl_len = static_cast<std::uint16_t>(controls().partitions.size()),
      .lid = static_cast<std::uint16_t>(is_ib ? card + controls().first_lid : 0),
      .active_width = static_cast<std::uint8_t>(profile_behind(context).name == "tiny" ? 1 : 2),
      .active_speed = 32,
      .link_layer = static_cast<std::uint8_t>(is_ib ? IBV_LINK_LAYER_INFINIBAND : IBV_LINK_LAYER_ETHERNET)};
  return call_fails() ? EIO : 0;
}

// As on Linux: link-local for RoCE v1 and v2, IPv4 for v1, and somewhere later IPv4 for v2.
int query_gid(ibv_context* context, std::uint32_t /*port*/, std::uint32_t index, ibv_gid_entry* entry,
              std::uint32_t /*flags*/, std::size_t /*size*/) {
  const int card = context_of(context).card;
  const bool is_roce = wire_of(card) == Wire::roce;
  const bool is_routed = static_cast<int>(index) == controls().routed_gid;
  if (is_roce ? index > 2 && !is_routed : index != 0) return ENODATA;
  const ibv_gid_type type = !is_roce                  ? IBV_GID_TYPE_IB
                            : index == 1 || is_routed ? IBV_GID_TYPE_ROCE_V2
                                                      : IBV_GID_TYPE_ROCE_V1;
  *entry = {.gid = gid_of(card, static_cast<int>(index)), .gid_index = index, .gid_type = type};
  return 0;
}

int query_pkey(ibv_context* /*context*/, std::uint8_t /*port*/, int index, __be16* key) {
  *key = htons(controls().partitions.at(index));
  return 0;
}

ibv_pd* alloc_pd(ibv_context* context) {
  const Lock lock;
  if (call_fails()) return nullptr;
  ++context_of(context).dependants;
  return new Domain{{.context = context}};
}

int dealloc_pd(ibv_pd* domain) {
  const Lock lock;
  require(static_cast<Domain*>(domain)->dependants == 0, "a protection domain is empty when it goes");
  --context_of(domain->context).dependants;
  delete static_cast<Domain*>(domain);
  return 0;
}

std::size_t locked_by(const void* start, std::size_t size) {
  return (std::bit_cast<std::uintptr_t>(start) % page + size + page - 1) / page * page;
}

ibv_mr* register_memory(ibv_pd* domain, void* start, std::size_t size, int access) {
  const Lock lock;
  if (call_fails()) return nullptr;
  const bool is_written = (access & (IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC)) != 0;
  if (size == 0 || (is_written && (access & IBV_ACCESS_LOCAL_WRITE) == 0)) return refuse(EINVAL);
  if ((access & IBV_ACCESS_REMOTE_ATOMIC) != 0 && profile_behind(domain->context).atomics == IBV_ATOMIC_NONE)
    return refuse(EOPNOTSUPP);
  if (controls().locked + locked_by(start, size) > controls().lockable) return refuse(ENOMEM);
  controls().locked += locked_by(start, size);
  const int index = take_entry(tables().regions);
  const std::uint32_t key = ++tables().keys_made * tables().regions.size() + index;
  tables().regions[index] = {true, key,   ::getpid(), domain, std::bit_cast<std::uint64_t>(start),
                             size, access};
  ++static_cast<Domain*>(domain)->dependants;
  return new LocalRegion{
      {.context = domain->context, .pd = domain, .addr = start, .length = size, .lkey = key, .rkey = key}};
}

int deregister_memory(ibv_mr* region) {
  const Lock lock;
  tables().regions[region->lkey % tables().regions.size()].is_used = false;
  controls().locked -= locked_by(region->addr, region->length);
  --static_cast<Domain*>(region->pd)->dependants;
  delete static_cast<LocalRegion*>(region);
  return 0;
}

ibv_comp_channel* create_comp_channel(ibv_context* context) {
  const Lock lock;
  if (call_fails()) return nullptr;
  ++context_of(context).dependants;
  auto* channel = new Channel{{.context = context}};
  channel->fd = channel->bell.fd();
  return channel;
}

int destroy_comp_channel(ibv_comp_channel* channel) {
  const Lock lock;
  require(static_cast<Channel*>(channel)->queues.empty(), "a channel outlives its completion queues");
  --context_of(channel->context).dependants;
  delete static_cast<Channel*>(channel);
  return 0;
}

int get_cq_event(ibv_comp_channel* channel, ibv_cq** queue, void** context) {
  const Lock lock;
  for (LocalCompletions* candidate : static_cast<Channel*>(channel)->queues) {
    if (!std::exchange(tables().completion_queues[candidate->index].has_event, false)) continue;
    ++candidate->comp_events_completed;
    *queue = candidate;
    *context = candidate->cq_context;
    return 0;
  }
  static_cast<Channel*>(channel)->bell.silence();
  return -1;
}

ibv_cq* create_cq(ibv_context* context, int size, void* own_context, ibv_comp_channel* channel,
                  int /*vector*/) {
  const Lock lock;
  if (call_fails()) return nullptr;
  if (size < 1 || size > profile_behind(context).max_cqe) return refuse(EINVAL);
  auto* queue = new LocalCompletions{{.context = context, .channel = channel, .cq_context = own_context},
                                     {},
                                     take_entry(tables().completion_queues)};
  CompletionQueue& shared = tables().completion_queues[queue->index];
  shared.is_armed = shared.has_event = false;
  shared.bell = static_cast<Channel*>(channel)->bell.name;
  shared.capacity = size;
  shared.head = shared.tail = 0;
  return static_cast<Channel*>(channel)->queues.emplace_back(queue);
}

int destroy_cq(ibv_cq* handle) {
  const Lock lock;
  auto* queue = static_cast<LocalCompletions*>(handle);
  require(queue->pairs.empty(), "a completion queue outlives its pairs");
  require(queue->comp_events_completed == 0, "all events of a completion queue are acknowledged");
  tables().completion_queues[queue->index].is_used = false;
  std::erase(static_cast<Channel*>(queue->channel)->queues, queue);
  delete queue;
  return 0;
}

int make_receive_queue(std::uint32_t capacity) {
  const int index = take_entry(tables().receive_queues);
  ReceiveQueue& queue = tables().receive_queues[index];
  queue.capacity = capacity;
  queue.head = queue.tail = 0;
  return index;
}

ibv_srq* create_srq(ibv_pd* domain, ibv_srq_init_attr* wanted) {
  const Lock lock;
  const Profile& can = profile_behind(domain->context);
  require(can.max_srq_wr != 0, "only a card that has shared receive queues is asked for one");
  if (call_fails()) return nullptr;
  if (std::cmp_greater(wanted->attr.max_wr, can.max_srq_wr)) return refuse(EINVAL);
  ++static_cast<Domain*>(domain)->dependants;
  return new LocalReceives{
      {.context = domain->context, .pd = domain}, {}, make_receive_queue(wanted->attr.max_wr)};
}

int destroy_srq(ibv_srq* handle) {
  const Lock lock;
  auto* queue = static_cast<LocalReceives*>(handle);
  require(queue->pairs == 0, "a shared receive queue outlives its pairs");
  tables().receive_queues[queue->index].is_used = false;
  --static_cast<Domain*>(queue->pd)->dependants;
  delete queue;
  return 0;
}

ibv_qp* create_qp(ibv_pd* domain, ibv_qp_init_attr* wanted) {
  const Lock lock;
  const Profile& can = profile_behind(domain->context);
  const ibv_qp_cap& cap = wanted->cap;
  if (wanted->qp_type != IBV_QPT_RC ||
      std::cmp_greater(std::max(cap.max_send_wr, cap.max_recv_wr), can.max_qp_wr) ||
      std::cmp_greater(std::max(cap.max_send_sge, cap.max_recv_sge), can.max_sge) ||
      cap.max_inline_data > can.max_inline) {
    return refuse(EINVAL);
  }
  if (call_fails()) return nullptr;
  if (controls().locked + controls().room_for_pair > controls().lockable) return refuse(ENOMEM);
  auto* completions = static_cast<LocalCompletions*>(wanted->send_cq);
  auto* shared = static_cast<LocalReceives*>(wanted->srq);
  auto* pair = new LocalPair{{.context = domain->context,
                              .pd = domain,
                              .send_cq = completions,
                              .recv_cq = completions,
                              .srq = shared},
                             {},
                             cap};
  pair->qp_num = take_entry(tables().pairs);  // The lowest that is free, so numbers come back at once.
  pair->shared() = {.is_used = true,
                    .process = ::getpid(),
                    .domain = domain,
                    .card = context_of(domain->context).card,
                    .shares_receives = shared != nullptr,
                    .completions = completions->index,
                    .receives = shared != nullptr ? shared->index : make_receive_queue(cap.max_recv_wr)};
  if (shared != nullptr) ++shared->pairs;
  ++static_cast<Domain*>(domain)->dependants;
  return completions->pairs.emplace_back(pair);
}

int make_ready_to_receive(Pair& pair, const ibv_qp_attr& wanted) {
  const Profile& can = profile_of(pair.card);
  require(wanted.path_mtu <= can.mtu, "a path's MTU is not above the port's");
  if (wanted.max_dest_rd_atomic > can.read_depth) return EINVAL;
  if (wire_of(pair.card) == Wire::roce && wanted.ah_attr.is_global == 0) return EINVAL;
  pair.has_routed_gid = wanted.ah_attr.grh.sgid_index == controls().routed_gid;
  pair.attributes.path_mtu = wanted.path_mtu;
  pair.attributes.rq_psn = wanted.rq_psn;
  pair.attributes.dest_qp_num = wanted.dest_qp_num;
  pair.attributes.ah_attr = wanted.ah_attr;
  pair.attributes.max_dest_rd_atomic = wanted.max_dest_rd_atomic;
  return 0;
}

int make_ready_to_send(Pair& pair, const ibv_qp_attr& wanted) {
  require(wanted.retry_cnt < 7 && wanted.timeout != 0, "a pair gives up on a dead peer");
  require(wanted.rnr_retry < 7, "a pair gives up on a peer that posts no receive");
  if (wanted.max_rd_atomic > profile_of(pair.card).read_depth) return EINVAL;
  pair.attributes.sq_psn = wanted.sq_psn;
  pair.attributes.max_rd_atomic = wanted.max_rd_atomic;
  pair.attributes.timeout = wanted.timeout;
  pair.attributes.retry_cnt = wanted.retry_cnt;
  controls().last_connected = pair.attributes;
  return 0;
}

int modify_qp(ibv_qp* handle, ibv_qp_attr* wanted, int /*mask*/) {
  const Lock lock;
  auto* local = static_cast<LocalPair*>(handle);
  Pair& pair = local->shared();
  if (wanted->qp_state == IBV_QPS_ERR) {
    fail_pair(static_cast<int>(handle->qp_num));
    carry_out_waiting(*local);
    return 0;
  }
  if (call_fails()) return EIO;
  const bool is_iwarp = wire_of(pair.card) == Wire::iwarp;
  if (wanted->qp_state != pair.attributes.qp_state + 1 || (is_iwarp && wanted->qp_state != IBV_QPS_INIT))
    return EINVAL;
  if (wanted->qp_state == IBV_QPS_INIT) pair.attributes = *wanted;
  const int problem = wanted->qp_state == IBV_QPS_RTR   ? make_ready_to_receive(pair, *wanted)
                      : wanted->qp_state == IBV_QPS_RTS ? make_ready_to_send(pair, *wanted)
                                                        : 0;
  if (problem == 0) pair.attributes.qp_state = wanted->qp_state;
  return problem;
}

int destroy_qp(ibv_qp* handle) {
  const Lock lock;
  auto* local = static_cast<LocalPair*>(handle);
  Pair& pair = local->shared();
  CompletionQueue& queue = tables().completion_queues[pair.completions];
  const bool discards = profile_behind(handle->context).discards_completions_of_destroyed_pairs;
  for (std::uint32_t next = queue.head, end = std::exchange(queue.tail, queue.head); next != end; ++next) {
    CompletionQueue::Entry entry = queue.entries[next % queue.entries.size()];
    const bool is_its = entry.completion.qp_num == handle->qp_num;
    if (is_its) entry.frees = 0;
    if (!is_its || !discards) queue.entries[queue.tail++ % queue.entries.size()] = entry;
  }
  if (pair.shares_receives) --static_cast<LocalReceives*>(handle->srq)->pairs;
  if (!pair.shares_receives) tables().receive_queues[pair.receives].is_used = false;
  pair.is_used = false;
  std::erase(static_cast<LocalCompletions*>(handle->send_cq)->pairs, local);
  --static_cast<Domain*>(handle->pd)->dependants;
  delete local;
  return 0;
}

}  // namespace

// An iWARP card's is all zeros, which is the hardware address of the loopback interface.
ibv_gid gid_of(int card, int index) {
  const auto last = static_cast<std::uint8_t>(card + 1);
  if (wire_of(card) == Wire::iwarp) return {};
  if (index < 2) return {{0xfe, 0x80, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, last}};
  return {{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff, 127, 0, 0, last}};
}

const link::verbs::Calls& calls() {
  static const link::verbs::Calls table{
      .get_device_list = get_device_list,
      .free_device_list = free_device_list,
      .open_device = open_device,
      .close_device = close_device,
      .query_device = query_device,
      .query_port = query_port,
      .query_gid = query_gid,
      .query_pkey = query_pkey,
      .alloc_pd = alloc_pd,
      .dealloc_pd = dealloc_pd,
      .register_memory = register_memory,
      .deregister_memory = deregister_memory,
      .create_comp_channel = create_comp_channel,
      .destroy_comp_channel = destroy_comp_channel,
      .get_cq_event = get_cq_event,
      .ack_cq_events = [](ibv_cq* queue, unsigned count) { queue->comp_events_completed -= count; },
      .get_async_event = [](ibv_context* /*context*/, ibv_async_event* /*event*/) { return -1; },
      .ack_async_event =
          [](ibv_async_event* /*event*/) { require(false, "only events that came are acknowledged"); },
      .create_cq = create_cq,
      .destroy_cq = destroy_cq,
      .create_srq = create_srq,
      .destroy_srq = destroy_srq,
      .create_qp = create_qp,
      .modify_qp = modify_qp,
      .destroy_qp = destroy_qp,
      .lockable = [] { return controls().lockable; },
      .manager = manager_calls()};
  return table;
}

}  // namespace weft::fake
