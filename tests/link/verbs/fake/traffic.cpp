// Posting and polling. The process that posts a request plays both cards.

#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>

#include "link/verbs/fake/fabric.hpp"

namespace weft::fake {
namespace {

using Request = LocalPair::Request;

bool is_atomic(const ibv_send_wr& work) {
  return work.opcode == IBV_WR_ATOMIC_FETCH_AND_ADD || work.opcode == IBV_WR_ATOMIC_CMP_AND_SWP;
}
bool fetches(const ibv_send_wr& work) { return work.opcode == IBV_WR_RDMA_READ || is_atomic(work); }
bool is_iwarp(const Pair& pair) { return wire_of(pair.card) == Wire::iwarp; }
std::uint32_t mtu_of(const Pair& pair) { return 128U << pair.attributes.path_mtu; }
int number_of(const Pair& pair) { return static_cast<int>(&pair - tables().pairs.data()); }

void complete(const Pair& pair, ibv_wc completion, std::uint64_t frees = 0) {
  CompletionQueue& queue = tables().completion_queues[pair.completions];
  require(queue.tail - queue.head < queue.capacity, "a completion queue does not overflow");
  completion.qp_num = number_of(pair);
  queue.entries[queue.tail++ % queue.entries.size()] = {completion, frees};
  if (!std::exchange(queue.is_armed, false)) return;
  queue.has_event = true;
  Bell::ring(queue.bell);
}

bool may_touch(const Pair& pair, std::uint32_t key, std::uint64_t address, std::uint64_t size, int access) {
  const Region& region = tables().regions[key % tables().regions.size()];
  return region.is_used && region.key == key && region.process == pair.process &&
         region.domain == pair.domain && address >= region.address &&
         fits(address - region.address, size, region.size) && (access & ~region.access) == 0;
}

// Within one process it is a plain copy, which the sanitizers can see.
bool copy(const Pair& remote, std::uint64_t address, void* ours, std::size_t size, bool is_outward) {
  const iovec here{ours, size};
  const iovec there{std::bit_cast<void*>(address), size};
  if (remote.process == ::getpid()) {
    std::memmove(is_outward ? there.iov_base : ours, is_outward ? ours : there.iov_base, size);
    return true;
  }
  const auto call = is_outward ? ::process_vm_writev : ::process_vm_readv;
  return std::cmp_equal(call(remote.process, &here, 1, &there, 1, 0), size);
}

Pair* reachable_from(const Pair& pair, std::uint32_t size) {
  const ibv_qp_attr& ours = pair.attributes;
  Pair& remote = tables().pairs.at(ours.dest_qp_num);
  const ibv_qp_attr& theirs = remote.attributes;
  const bool listens = remote.is_used && (theirs.qp_state == IBV_QPS_RTR || theirs.qp_state == IBV_QPS_RTS) &&
                       std::cmp_equal(theirs.dest_qp_num, number_of(pair)) && theirs.rq_psn == ours.sq_psn &&
                       wire_of(remote.card) == wire_of(pair.card) && theirs.pkey_index == ours.pkey_index;
  if (!listens || (is_iwarp(pair) ? 1 : std::min(size, mtu_of(pair))) > controls().switch_mtu) return nullptr;
  if (wire_of(pair.card) == Wire::ib && ours.ah_attr.dlid != remote.card + controls().first_lid)
    return nullptr;
  constexpr std::uint16_t full_member = 0x8000;
  if (!is_iwarp(pair) && controls().partitions.at(ours.pkey_index) < full_member) return nullptr;
  const bool is_routed =
      pair.has_routed_gid && std::ranges::equal(ours.ah_attr.grh.dgid.raw, gid_of(remote.card, 2).raw);
  return wire_of(pair.card) != Wire::roce || is_routed ? &remote : nullptr;
}

void* data_of(Request& request) {
  return request.copy.empty() ? std::bit_cast<void*>(request.buffer.addr) : request.copy.data();
}

ibv_wc_status send(Pair& remote, Request& request) {
  ReceiveQueue& queue = tables().receive_queues[remote.receives];
  require(queue.head != queue.tail, "a send finds a receive");
  const ReceiveQueue::Entry& receive = queue.entries[queue.head % queue.entries.size()];
  const std::uint32_t size = request.buffer.length;
  require(size <= receive.buffer.length, "a message fits its receive");
  require(may_touch(remote, receive.buffer.lkey, receive.buffer.addr, size, IBV_ACCESS_LOCAL_WRITE),
          "a posted receive's buffer is registered");
  if (!copy(remote, receive.buffer.addr, data_of(request), size, true)) return IBV_WC_RETRY_EXC_ERR;
  ++queue.head;
  remote.must_hear_first = false;
  const ibv_wc_opcode opcode = profile_of(remote.card).garbles_receive_opcodes ? IBV_WC_SEND : IBV_WC_RECV;
  complete(remote, {.wr_id = receive.id, .opcode = opcode, .byte_len = size});
  return IBV_WC_SUCCESS;
}

ibv_wc_status update(const Pair& remote, Request& request) {
  const auto& atomic = request.work.wr.atomic;
  require(profile_of(remote.card).atomics != IBV_ATOMIC_NONE, "an atomic goes to a card that has them");
  require(request.buffer.length == 8 && atomic.remote_addr % 8 == 0, "an atomic is on an aligned word");
  require(remote.process == ::getpid(), "atomics stay within a process, where the fake can make them atomic");
  const std::atomic_ref word(*std::bit_cast<std::uint64_t*>(atomic.remote_addr));
  std::uint64_t before = atomic.compare_add;
  if (request.work.opcode == IBV_WR_ATOMIC_FETCH_AND_ADD) {
    before = word.fetch_add(atomic.compare_add);
  } else {
    word.compare_exchange_strong(before, atomic.swap);
  }
  store(static_cast<std::byte*>(data_of(request)), before);
  return IBV_WC_SUCCESS;
}

ibv_wc_status access(const Pair& remote, Request& request) {
  const ibv_send_wr& work = request.work;
  const std::uint64_t address = work.wr.rdma.remote_addr;
  const bool is_write = work.opcode == IBV_WR_RDMA_WRITE;
  const int right = is_write          ? IBV_ACCESS_REMOTE_WRITE
                    : is_atomic(work) ? IBV_ACCESS_REMOTE_ATOMIC
                                      : IBV_ACCESS_REMOTE_READ;
  if ((remote.attributes.qp_access_flags & right) == 0 ||
      !may_touch(remote, is_atomic(work) ? work.wr.atomic.rkey : work.wr.rdma.rkey, address,
                 request.buffer.length, right)) {
    fail_pair(number_of(remote));
    return IBV_WC_REM_ACCESS_ERR;
  }
  if (is_atomic(work)) return update(remote, request);
  return copy(remote, address, data_of(request), request.buffer.length, is_write) ? IBV_WC_SUCCESS
                                                                                  : IBV_WC_RETRY_EXC_ERR;
}

ibv_wc_status transmit(LocalPair& local, Request& request) {
  const Pair& pair = local.shared();
  const std::uint32_t size = request.buffer.length;
  const int landing = IBV_ACCESS_LOCAL_WRITE | (is_iwarp(pair) ? IBV_ACCESS_REMOTE_WRITE : 0);
  require(!request.copy.empty() || may_touch(pair, request.buffer.lkey, request.buffer.addr, size,
                                             fetches(request.work) ? landing : 0),
          "a request's buffer is registered for its use");
  Pair* remote = reachable_from(pair, size);
  if (remote == nullptr) return IBV_WC_RETRY_EXC_ERR;
  if (mtu_of(pair) != mtu_of(*remote) && size > std::min(mtu_of(pair), mtu_of(*remote)))
    return IBV_WC_REM_INV_REQ_ERR;
  require(!fetches(request.work) || pair.attributes.max_rd_atomic <= remote->attributes.max_dest_rd_atomic,
          "the peer has room for as many reads as we may send");

  if (is_iwarp(pair) && request.work.opcode == IBV_WR_RDMA_WRITE) {
    const auto* data = static_cast<const std::byte*>(data_of(request));
    local.unplaced.push_back({request.work, request.buffer, Blob(data, data + size)});
    return IBV_WC_SUCCESS;
  }
  for (Request& write : std::exchange(local.unplaced, {})) {
    if (access(*remote, write) != IBV_WC_SUCCESS) return IBV_WC_WR_FLUSH_ERR;
  }
  return request.work.opcode == IBV_WR_SEND ? send(*remote, request) : access(*remote, request);
}

ibv_wc_status attempt(LocalPair& local, Request& request) {
  if (local.shared().attributes.qp_state == IBV_QPS_ERR) return IBV_WC_WR_FLUSH_ERR;
  Controls& plan = controls();
  if (plan.loses_writes && request.work.opcode == IBV_WR_RDMA_WRITE) return IBV_WC_RETRY_EXC_ERR;
  if (++plan.requests != plan.breaking_request) return transmit(local, request);
  plan.breaking_request += plan.requests_to_next_break;
  if (plan.breaks_after_effect) transmit(local, request);
  return IBV_WC_RETRY_EXC_ERR;
}

// To iWARP's TCP, a path that carries only small packets is merely slow.
bool is_stuck(const Pair& pair, const Request& request) {
  const std::uint32_t packet = std::min(request.buffer.length, 128U << profile_of(pair.card).mtu);
  return is_iwarp(pair) && pair.attributes.qp_state != IBV_QPS_ERR && controls().switch_mtu != 0 &&
         packet > controls().switch_mtu;
}

void check(const LocalPair& local, const ibv_send_wr& work) {
  const Pair& pair = local.shared();
  const Profile& can = profile_of(pair.card);
  require(work.num_sge != 0 && work.sg_list != nullptr && work.sg_list->length != 0, "no request is empty");
  require(work.num_sge == 1, "a request has one buffer, which is all that the fake carries");
  require(work.opcode == IBV_WR_SEND || work.opcode == IBV_WR_RDMA_WRITE || fetches(work),
          "immediates are not used");
  require(!is_atomic(work) || can.atomics != IBV_ATOMIC_NONE, "an atomic comes from a card that has them");
  require(work.sg_list->length <= can.max_message, "no request is longer than the port allows");
  require((work.send_flags & IBV_SEND_INLINE) == 0 ||
              (!fetches(work) && work.sg_list->length <= local.limits.max_inline_data),
          "inline data goes out, and fits");
  require(local.posted - pair.retired < local.limits.max_send_wr, "a send queue does not overflow");
  if (pair.attributes.qp_state == IBV_QPS_ERR) return;
  require(pair.attributes.qp_state == IBV_QPS_RTS, "only a connected pair sends");
  require(!pair.must_hear_first, "on iWARP the side that called sends first");
  const auto reads = std::ranges::count_if(local.waiting, fetches, &Request::work);
  require(!fetches(work) || reads < pair.attributes.max_rd_atomic,
          "no more reads are in flight than was agreed");
  const auto would_be_overtaken = [&](const Request& earlier) {
    return fetches(earlier.work) && earlier.work.wr.rdma.remote_addr == work.wr.rdma.remote_addr;
  };
  require(work.opcode != IBV_WR_RDMA_WRITE || std::ranges::none_of(local.waiting, would_be_overtaken),
          "a write waits for an earlier read of its target");
}

int post_send(ibv_qp* handle, ibv_send_wr* work, ibv_send_wr** /*refused*/) {
  const Lock lock;
  LocalPair& local = *static_cast<LocalPair*>(handle);
  bool is_urgent = tables().completion_queues[local.shared().completions].is_armed;
  for (; work != nullptr; work = work->next) {
    check(local, *work);
    Request& request = local.waiting.emplace_back(Request{*work, *work->sg_list, {}, ++local.posted});
    const auto* data = std::bit_cast<const std::byte*>(request.buffer.addr);
    if ((work->send_flags & IBV_SEND_INLINE) != 0) request.copy.assign(data, data + request.buffer.length);
    is_urgent |= work->opcode == IBV_WR_SEND;
  }
  if (is_urgent) carry_out_waiting(local);
  return 0;
}

int post_to(int index, const ibv_recv_wr& work) {
  ReceiveQueue& queue = tables().receive_queues[index];
  require(work.num_sge == 1 && work.next == nullptr, "a receive has one buffer, and comes alone");
  require(queue.tail - queue.head < queue.capacity, "a receive queue does not overflow");
  queue.entries[queue.tail++ % queue.entries.size()] = {work.wr_id, *work.sg_list};
  return 0;
}

int post_recv(ibv_qp* handle, ibv_recv_wr* work, ibv_recv_wr** /*refused*/) {
  const Lock lock;
  const Pair& pair = static_cast<LocalPair*>(handle)->shared();
  require(!pair.shares_receives && pair.attributes.qp_state != IBV_QPS_RESET, "the pair takes receives");
  if (controls().refuses_receives) return EIO;
  // Like siw. Other cards take the receive and flush it.
  if (pair.attributes.qp_state == IBV_QPS_ERR && is_iwarp(pair)) return -EINVAL;
  if (pair.attributes.qp_state != IBV_QPS_ERR) return post_to(pair.receives, *work);
  complete(pair, {.wr_id = work->wr_id, .status = IBV_WC_WR_FLUSH_ERR});
  return 0;
}

int post_srq_recv(ibv_srq* queue, ibv_recv_wr* work, ibv_recv_wr** /*refused*/) {
  const Lock lock;
  return post_to(static_cast<LocalReceives*>(queue)->index, *work);
}

CompletionQueue& bring_up_to_date(ibv_cq* handle) {
  auto* local = static_cast<LocalCompletions*>(handle);
  for (LocalPair* pair : local->pairs) carry_out_waiting(*pair);
  return tables().completion_queues[local->index];
}

int poll_cq(ibv_cq* handle, int most, ibv_wc* completions) {
  const Lock lock;
  CompletionQueue& queue = bring_up_to_date(handle);
  int count = 0;
  for (; count < most && queue.head != queue.tail; ++count) {
    const CompletionQueue::Entry& entry = queue.entries[queue.head++ % queue.entries.size()];
    completions[count] = entry.completion;
    if (entry.frees != 0) tables().pairs[entry.completion.qp_num].retired = entry.frees;
  }
  return count;
}

int req_notify_cq(ibv_cq* handle, int /*only_solicited*/) {
  const Lock lock;
  tables().completion_queues[static_cast<LocalCompletions*>(handle)->index].is_armed = true;
  bring_up_to_date(handle);
  return 0;
}

}  // namespace

void fail_pair(int number) {
  Pair& pair = tables().pairs[number];
  if (!pair.is_used || std::exchange(pair.attributes.qp_state, IBV_QPS_ERR) == IBV_QPS_ERR) return;
  for (ReceiveQueue& queue = tables().receive_queues[pair.receives];
       !pair.shares_receives && queue.head != queue.tail;)
    complete(pair,
             {.wr_id = queue.entries[queue.head++ % queue.entries.size()].id, .status = IBV_WC_WR_FLUSH_ERR});
  if (is_iwarp(pair)) tell_manager_of_failure(number);
}

void carry_out_waiting(LocalPair& pair) {
  for (; !pair.waiting.empty(); pair.waiting.pop_front()) {
    Request& request = pair.waiting.front();
    if (is_stuck(pair.shared(), request)) return;
    const ibv_wc_status status = attempt(pair, request);
    if (status != IBV_WC_SUCCESS || (request.work.send_flags & IBV_SEND_SIGNALED) != 0)
      complete(pair.shared(), {.wr_id = request.work.wr_id, .status = status}, request.serial);
    if (status != IBV_WC_SUCCESS) fail_pair(static_cast<int>(pair.qp_num));
  }
}

ibv_context_ops data_path() {
  return {.poll_cq = poll_cq,
          .req_notify_cq = req_notify_cq,
          .post_srq_recv = post_srq_recv,
          .post_send = post_send,
          .post_recv = post_recv};
}

}  // namespace weft::fake
