#pragma once

#include <algorithm>
#include <bit>

#include "fabric/protocol/exchange.hpp"
#include "fabric/protocol/frames.hpp"
#include "fabric/shared_copy.hpp"

namespace weft::fabric {

/// Something that sends to one peer, and keeps what does not fit the link for the engine to try again.
class Pump : Pinned {
 public:
  virtual ~Pump() = default;

  /// Moves what the link will take. Returns whether that was anything.
  virtual bool pump() = 0;
  [[nodiscard]] virtual bool is_drained() const noexcept = 0;

  /// Whether the engine may take this off its backlog, which it then must.
  [[nodiscard]] bool leave_backlog() noexcept {
    is_backlogged_ = !is_drained();
    return !is_backlogged_;
  }

  /// Outside the short path of messages.
  [[nodiscard]] std::uint64_t frames_sent() const noexcept { return frames_sent_; }

 protected:
  explicit Pump(Exchange& exchange) noexcept : exchange_(exchange) {}

  void join_backlog() {
    if (connection_ != nullptr && !std::exchange(is_backlogged_, true)) exchange_.backlogged.push_back(this);
  }

  /// Copies data into the link's own memory.
  void fill(MutableBytes room, const Buffer& data, std::size_t offset) noexcept {
    // In a crowd, the reader of a long message tends to get our core next, and with it our cache.
    const bool is_plain = room.size() < SharedCopier::smallest_block || !connection_->room_is_remote() ||
                          (exchange_.is_crowded && data.size > longest_piece);
    is_plain ? data.read(offset, room) : copier_.put(room, data, offset);
  }

  void commit(link::Delivery delivery) noexcept {
    connection_->commit(delivery);
    exchange_.has_gathered = true;
    ++frames_sent_;
  }

  /// Over shared memory the receiver empties one piece while the sender fills the next,
  /// so data is cut into several pieces, but none so small that its overhead shows.
  [[nodiscard]] std::size_t piece_size(std::size_t whole_size,
                                       std::size_t smallest_piece = 4 * kib) const noexcept {
    constexpr std::size_t pieces = 4;
    const link::Capabilities& can = connection_->capabilities();
    const std::size_t largest = std::min<std::size_t>(can.max_frame - header_size, longest_piece);
    if (!can.shares_memory) return largest;
    return std::min(std::max(std::bit_floor(whole_size / pieces), smallest_piece), largest);
  }
  /// A plain copy is so quick that longer pieces pay, whose lines the reader fetches side by side.
  [[nodiscard]] std::size_t piece_size(const Buffer& data) const noexcept {
    if (!data.is_contiguous()) return piece_size(data.size);
    return piece_size(data.size, data.size < 32 * kib ? 8 * kib : 16 * kib);
  }

  link::Connection* connection_ = nullptr;
  Exchange& exchange_;
  std::uint64_t frames_sent_ = 0;

 private:
  static constexpr std::size_t longest_piece = 128 * kib;

  SharedCopier copier_;
  bool is_backlogged_ = false;
};

}  // namespace weft::fabric
