#pragma once

#include <algorithm>
#include <array>

#include "link/verbs/hub.hpp"

namespace weft::link::verbs {

/// What the other end needs to connect to a queue pair. It goes on the wire as it is.
struct PairAddress {
  ibv_gid gid;
  std::uint32_t number;
  std::uint32_t first_packet;
  std::uint32_t lid;
  std::uint32_t needs_global_route;
};

/// One work request. It has one buffer, which fits every device, and that is never empty.
struct Work {
  ibv_wr_opcode opcode;
  const std::byte* local;
  std::uint32_t size;
  std::uint32_t lkey;  ///< Not needed by a send or write for which fits_inline().
  RemoteMemory remote;
  std::uint64_t operand;  ///< What an atomic adds, or expects.
  std::uint64_t replacement;
};

/// A reliable queue pair, from its making to its first failure. Requests are numbered from 1, gathered, and
/// posted together. Reads, atomics and the last write of a post ask for a completion. Other requests ask only
/// to make room in the queue.
class QueuePair : Pinned {
 public:
  [[nodiscard]] static Result<std::unique_ptr<QueuePair>> open(Adapter& adapter, Hub& hub, Client& client);
  ~QueuePair() { hub_.retire(std::move(pair_)); }

  [[nodiscard]] ibv_qp* handle() const noexcept { return pair_.get(); }
  [[nodiscard]] PairAddress address() const noexcept;
  /// Not for iWARP, whose pairs only the connection manager can join.
  [[nodiscard]] Result<> connect(const PairAddress& remote, const Limits& agreed);

  [[nodiscard]] bool has_room() const noexcept { return added_ - completed_ < adapter_.sizes.send_depth; }
  [[nodiscard]] bool fits_inline(std::size_t size) const noexcept { return size <= inline_size_; }

  /// There must be room. Returns the request's number.
  std::uint64_t add(const Work& work) noexcept;
  /// Hands the device what has been added.
  void post() noexcept;
  /// What the device said when it refused a request, or zero. It then gets no more.
  [[nodiscard]] int refusal() const noexcept { return refusal_; }

  void note_completed(std::uint64_t serial) noexcept { completed_ = std::max(completed_, serial); }

 private:
  static constexpr std::size_t batch_size = 16;

  QueuePair(Adapter& adapter, Hub& hub, Owned<ibv_qp> pair) noexcept;
  Result<> change(ibv_qp_attr attributes, int mask, std::string_view what);
  void signal(ibv_send_wr& request) noexcept;

  Adapter& adapter_;
  Hub& hub_;
  Owned<ibv_qp> pair_;
  std::uint32_t inline_size_;
  std::uint32_t first_packet_;
  int refusal_ = 0;
  ibv_send_wr* last_access_ = nullptr;  // Of those gathered, the last that is not a send.
  std::uint64_t added_ = 0;
  std::uint64_t last_signalled_ = 0;
  std::uint64_t completed_ = 0;
  std::size_t gathered_ = 0;
  std::array<ibv_send_wr, batch_size> requests_{};
  std::array<ibv_sge, batch_size> buffers_{};
};

}  // namespace weft::link::verbs
