#pragma once

#include <sys/types.h>

#include <memory>
#include <vector>

#include "link/shm/shuttle_blocks.hpp"

namespace weft::link::shm {

class ShmConnection;

/// What the connections of one link share.
struct Commons {
  Poller& poller;
  Segment segment;
  std::vector<std::unique_ptr<ShmConnection>> connections;
  std::vector<ShmConnection*> polled;  ///< The rest are dormant, or not attached yet.
  bool has_ended_connections = false;
};

/// Two single-writer rings, and a Unix socket for wake-ups, descriptors and the news that the peer has gone.
class ShmConnection final : public Connection, Watcher {
 public:
  ShmConnection(Commons& commons, const Capabilities& agreed, Fd socket, pid_t peer, RingPlace outgoing,
                bool we_dialled);
  ~ShmConnection() override;

  void open(Receiver& receiver);

  std::byte* reserve(std::size_t size) noexcept override;
  void commit(Delivery delivery) noexcept override;
  bool copy_from(std::uint64_t address, MutableBytes to) noexcept override;
  bool copy_to(std::uint64_t address, Bytes from) noexcept override;
  bool share(std::uint64_t name, const Fd& memory) noexcept override;
  void close() noexcept override;
  void drop() noexcept override;

  /// Delivers what has come. Returns whether that was anything.
  bool poll() {
    const Slot* slot = next_slot();
    if (slot == nullptr) {
      is_streaming_ = false;
      return false;
    }
    // Looking beyond a lone frame may miss the cache, and hold up the reply. A stream shows at the next poll.
    deliver(slot, std::exchange(is_streaming_, true) ? most_waiting() : 1);
    return true;
  }

  /// Moves the connection a step towards dormancy if nothing came since the last call.
  /// Returns whether it must still be polled. Calls must be a store buffer's lifetime apart.
  bool age() noexcept;
  /// Returns whether the connection was dormant and has frames, and so must be polled again.
  bool rouse() noexcept;

  [[nodiscard]] bool has_ended() const noexcept { return !socket_; }
  /// Whether the peer has let go too. Until then it may be reading our ring and blocks, so they are not
  /// reused.
  [[nodiscard]] bool is_disposable() const noexcept {
    return has_ended() && (peer_is_gone_ || is_abandoned());
  }

 private:
  enum class Attention : std::uint8_t { unattached, polled, fading, dormant };

  [[nodiscard]] bool is_awaited(const Slot& slot) const noexcept {
    // Pairs with the release in commit(): a reader that sees the stamp sees the frame.
    return slot.stamp.load(std::memory_order_acquire) >> Slot::size_bits == awaited_number_;
  }
  /// Where the next frame is, if it has come.
  [[nodiscard]] const Slot* next_slot() const noexcept {
    if (is_awaited(*shuttles_[0])) return shuttles_[0];
    if (is_awaited(*shuttles_[1])) return shuttles_[1];
    const Slot* in_ring = &incoming_[received_ & incoming_mask_];
    return is_awaited(*in_ring) ? in_ring : nullptr;
  }
  /// Of a block that has come to us.
  [[nodiscard]] const Mapping& segment_of(BlockPlace block) const noexcept {
    return block.lender == Lender::reader ? commons_.segment.mapping() : peer_segment_;
  }
  void fetch_coming_block() const noexcept;
  [[nodiscard]] bool has_frames() const noexcept { return next_slot() != nullptr; }
  [[nodiscard]] std::uint32_t most_waiting() const noexcept { return incoming_mask_ + 1 + shuttles_.size(); }
  void deliver(const Slot* slot, std::uint32_t most_frames);
  void deliver_from_shuttle(const Slot& shuttle);
  void deliver_from_ring(const Slot& slot);
  void deliver_from_block(BlockPlace block, std::size_t size);

  void on_ready(int fd) override;
  Result<> read_notes();
  Result<> attach(const Fd& memory, RingPlace ring);
  bool send_note(Note note, int passenger = -1) noexcept;
  void end(Error cause);
  [[nodiscard]] bool is_abandoned() const noexcept { return outgoing_header_->abandoned.load() != 0; }
  void await_placing() const noexcept;

  std::byte* reserve_slowly(std::size_t size) noexcept;
  void take_back_coming_slot() const noexcept;
  void prepare_for_next(std::size_t size_class, std::size_t size) const noexcept;
  Segment::Block take_block(std::size_t size_class) noexcept;
  void reclaim() noexcept;
  void reclaim_from_all() noexcept;
  void release_blocks_until(std::uint32_t frame) noexcept;
  void alert_peer() noexcept;
  void wake_peer() noexcept;

  // Sending.
  Slot* outgoing_;
  RingHeader* outgoing_header_;
  SegmentHeader* peer_header_ = nullptr;
  std::uint32_t outgoing_mask_;
  std::uint32_t sent_ = 0;
  std::uint32_t send_limit_ = 0;  // Equal to sent_ when the ring is full, as far as we know.
  std::uint32_t reclaimed_ = 0;
  std::uint32_t shuttles_held_ = 0;
  std::array<Slot*, 2> held_{};  // The last is the one that came last.
  Slot* reserved_ = nullptr;
  std::uint64_t reserved_size_ = 0;
  BlockPlace reserved_block_{};
  std::uint64_t next_number_;
  std::size_t block_bytes_out_ = 0;
  std::vector<Segment::Block> blocks_;  // By slot.

  // Receiving.
  const Slot* incoming_ = &no_slot;
  RingHeader* incoming_header_ = nullptr;
  Receiver* receiver_ = nullptr;
  std::uint32_t incoming_mask_ = 0;
  std::uint32_t received_ = 0;
  std::array<const Slot*, 2> shuttles_{&no_slot, &no_slot};
  std::uint64_t awaited_number_;
  std::uint64_t awaited_at_last_look_ = 0;
  bool is_streaming_ = false;
  Attention attention_ = Attention::unattached;

  Commons& commons_;
  RingPlace outgoing_place_;
  Mapping peer_segment_;
  Fd socket_;
  Fd peer_process_;  // A killed peer's socket stays open if it had forked; its pidfd tells the truth.
  pid_t peer_;
  bool may_read_ = true;
  bool may_write_ = true;
  bool closing_ = false;
  bool peer_is_gone_ = false;
  int failed_wake_ = 0;  // Its errno.
  ShuttleBlocks shuttle_blocks_{commons_.segment};

  static inline const Slot no_slot{};
};

}  // namespace weft::link::shm
