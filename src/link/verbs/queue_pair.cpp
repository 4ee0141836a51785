#include "link/verbs/queue_pair.hpp"

#include <cerrno>

#include "link/verbs/wire.hpp"

namespace weft::link::verbs {
namespace {

constexpr std::uint32_t packet_number_mask = 0xffffff;
constexpr std::uint32_t inline_step = 32;
// Credits see to it that a send finds a receive. Should a device be slow to see one, the sender waits,
// but not for ever, which is what 7 means.
constexpr std::uint8_t most_waits_for_receive = 6;
constexpr std::uint8_t wait_640_microseconds = 12;
constexpr std::uint8_t most_hops = 64;

Result<Owned<ibv_qp>> create(Adapter& adapter, const Hub& hub) {
  const Sizes& sizes = adapter.sizes;
  const bool shares = hub.shared_queue() != nullptr;
  for (std::uint32_t inline_size = sizes.inline_size;;) {
    ibv_qp_init_attr wanted{.send_cq = hub.completion_queue(),
                            .recv_cq = hub.completion_queue(),
                            .srq = hub.shared_queue(),
                            .cap = {.max_send_wr = sizes.send_depth,
                                    .max_recv_wr = shares ? 0 : sizes.largest_window + spare_receives,
                                    .max_send_sge = 1,
                                    .max_recv_sge = shares ? 0U : 1U,
                                    .max_inline_data = inline_size},
                            .qp_type = IBV_QPT_RC};
    if (ibv_qp* pair = adapter.calls().create_qp(adapter.memory.domain(), &wanted)) {
      adapter.sizes.inline_size = std::min(inline_size, wanted.cap.max_inline_data);
      return own(pair, adapter.calls().destroy_qp);
    }
    const int problem = errno;
    if (problem == ENOMEM && adapter.memory.forget_all()) continue;
    if (inline_size == 0) return fail_call("making a queue pair", problem);
    inline_size -= std::min(inline_size, inline_step);
  }
}

}  // namespace

Result<std::unique_ptr<QueuePair>> QueuePair::open(Adapter& adapter, Hub& hub, Client& client) {
  Result<Owned<ibv_qp>> made = adapter.refresh_address().and_then([&] { return create(adapter, hub); });
  if (!made) return Failure(made.error());
  hub.enrol(**made, client);
  std::unique_ptr<QueuePair> pair(new QueuePair(adapter, hub, std::move(*made)));
  unsigned access = IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE;
  if (adapter.has_atomics()) access |= IBV_ACCESS_REMOTE_ATOMIC;
  const ibv_qp_attr initial{.qp_state = IBV_QPS_INIT,
                            .qp_access_flags = access,
                            .pkey_index = adapter.partition_index,
                            .port_num = adapter.port.number};
  const int mask = IBV_QP_ACCESS_FLAGS | IBV_QP_PORT | (adapter.is_iwarp() ? 0 : IBV_QP_PKEY_INDEX);
  return pair->change(initial, mask, "starting a queue pair").map([&] { return std::move(pair); });
}

QueuePair::QueuePair(Adapter& adapter, Hub& hub, Owned<ibv_qp> pair) noexcept
    : adapter_(adapter),
      hub_(hub),
      pair_(std::move(pair)),
      inline_size_(adapter.sizes.inline_size),
      first_packet_(make_random<std::uint32_t>() & packet_number_mask) {}

PairAddress QueuePair::address() const noexcept {
  const Port& port = adapter_.port;
  const bool is_global =
      port.transport == Transport::roce || (port.attributes.flags & IBV_QPF_GRH_REQUIRED) != 0;
  return {adapter_.gid.gid, pair_->qp_num, first_packet_, adapter_.lid, is_global ? 1U : 0U};
}

Result<> QueuePair::connect(const PairAddress& remote, const Limits& agreed) {
  const RdmaSettings& site = adapter_.options.settings;
  const PairAddress local = address();
  const bool is_global = local.needs_global_route != 0 || remote.needs_global_route != 0 ||
                         local.gid.global.subnet_prefix != remote.gid.global.subnet_prefix;
  const auto depth = static_cast<std::uint8_t>(agreed.read_depth);
  const ibv_qp_attr receiving{
      .qp_state = IBV_QPS_RTR,
      .path_mtu = static_cast<ibv_mtu>(std::countr_zero(agreed.mtu / 128)),
      .rq_psn = remote.first_packet & packet_number_mask,
      .dest_qp_num = remote.number,
      .ah_attr = {.grh = {.dgid = remote.gid,
                          .sgid_index = static_cast<std::uint8_t>(adapter_.gid.gid_index),
                          .hop_limit = most_hops,
                          .traffic_class = site.traffic_class},
                  .dlid = static_cast<std::uint16_t>(remote.lid),
                  .sl = site.service_level,
                  .is_global = static_cast<std::uint8_t>(is_global),
                  .port_num = adapter_.port.number},
      .max_dest_rd_atomic = depth,
      .min_rnr_timer = wait_640_microseconds};
  const ibv_qp_attr sending{.qp_state = IBV_QPS_RTS,
                            .sq_psn = first_packet_,
                            .max_rd_atomic = depth,
                            .timeout = site.ack_timeout,
                            .retry_cnt = site.retry_count,
                            .rnr_retry = most_waits_for_receive};
  constexpr int for_receiving = IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
                                IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;
  constexpr int for_sending =
      IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY;
  return change(receiving, for_receiving, "finding the path to the peer's port").and_then([&] {
    return change(sending, for_sending, "readying a queue pair");
  });
}

Result<> QueuePair::change(ibv_qp_attr attributes, int mask, std::string_view what) {
  const int problem = adapter_.calls().modify_qp(pair_.get(), &attributes, mask | IBV_QP_STATE);
  return problem == 0 ? Result<>() : fail_call(what, problem);
}

std::uint64_t QueuePair::add(const Work& work) noexcept {
  if (gathered_ == batch_size) post();
  if (work.size == 0) [[unlikely]]
    refusal_ = EINVAL;  // Some providers crash on an empty request, so this one never reaches them.
  ibv_sge& buffer = buffers_[gathered_];
  ibv_send_wr& request = requests_[gathered_++];
  buffer = {std::bit_cast<std::uint64_t>(work.local), work.size, work.lkey};
  request.wr_id = id_of_send(++added_);
  request.next = &request + 1;
  request.sg_list = &buffer;
  request.num_sge = 1;
  request.opcode = work.opcode;
  const bool goes_out = work.opcode == IBV_WR_SEND || work.opcode == IBV_WR_RDMA_WRITE;
  request.send_flags = goes_out && fits_inline(work.size) ? IBV_SEND_INLINE : 0;
  adapter_.counters.inlined += request.send_flags != 0 ? 1 : 0;

  if (goes_out || work.opcode == IBV_WR_RDMA_READ) {
    request.wr.rdma = {work.remote.address, work.remote.rkey};
  } else {
    request.wr.atomic = {work.remote.address, work.operand, work.replacement, work.remote.rkey};
  }
  if (work.opcode != IBV_WR_SEND) last_access_ = &request;
  if (!goes_out || 2 * (added_ - last_signalled_) >= adapter_.sizes.send_depth) signal(request);
  return added_;
}

void QueuePair::signal(ibv_send_wr& request) noexcept {
  if ((request.send_flags & IBV_SEND_SIGNALED) == 0) ++adapter_.counters.signalled;
  request.send_flags |= IBV_SEND_SIGNALED;
  last_signalled_ = std::max(last_signalled_, request.wr_id >> 1);
}

void QueuePair::post() noexcept {
  const std::size_t count = std::exchange(gathered_, 0);
  if (count == 0 || refusal_ != 0) return;
  requests_[count - 1].next = nullptr;
  if (last_access_ != nullptr) signal(*std::exchange(last_access_, nullptr));
  ibv_send_wr* refused = nullptr;
  refusal_ = ::ibv_post_send(pair_.get(), requests_.data(), &refused);
  adapter_.counters.work_requests += count;
  ++adapter_.counters.posts;
}

}  // namespace weft::link::verbs
