#pragma once

#include <sys/uio.h>

#include <memory>
#include <vector>

#include "base/bytes.hpp"

namespace weft::link::tcp {

/// The part of an outgoing stream that the peer has not acknowledged: first what is written and may have to
/// be written again, then what is gathered and not written yet. Frames lie in a ring, and bodies stay where
/// they are.
///
/// A position counts the stream's bytes from its start, over all the sockets that have carried it.
class ReplayBuffer {
 public:
  /// Only the pages that unacknowledged frames have reached cost memory.
  static constexpr std::size_t capacity = 1 * mib;

  /// Null if there is no such room until more is acknowledged.
  [[nodiscard]] std::byte* reserve(std::size_t size) noexcept {
    return run_end_ + size < limit_ || wrap(size) ? next() : nullptr;
  }
  /// What reserve() gave.
  [[nodiscard]] std::byte* next() noexcept { return &ring_[run_end_]; }
  void commit(std::size_t size) noexcept {
    run_end_ += size;
    end_ += size;
  }

  /// One body at a time waits to be written, so that the frames behind it are not long out of date.
  [[nodiscard]] bool takes_body() const noexcept {
    return bodies_ < most_bodies && written_ >= last_body_end_;
  }
  /// After the frame that announces it.
  void append_body(Bytes body);
  [[nodiscard]] std::size_t bodies() const noexcept { return bodies_; }
  /// Puts copies in the place of the bodies that start in `memory`. False if there is no room for one.
  [[nodiscard]] bool copy_bodies(Bytes memory) noexcept;

  [[nodiscard]] std::size_t unwritten() const noexcept { return end_ - written_; }
  /// Describes the start of what is unwritten. Returns how many of `parts` that took.
  [[nodiscard]] std::size_t gather(std::span<iovec> parts) const noexcept;
  void note_written(std::size_t count) noexcept { written_ += count; }

  /// Lets go of all before `position`. False if so much was never written. An old position does nothing.
  [[nodiscard]] bool acknowledge(std::uint64_t position) noexcept {
    return position <= acknowledged_ || release(position);
  }
  /// For a new socket: writing goes on from `position`. False if the peer cannot be there.
  [[nodiscard]] bool rewind(std::uint64_t position) noexcept;
  [[nodiscard]] bool is_empty() const noexcept { return acknowledged_ == end_; }
  void clear() noexcept;

 private:
  static constexpr std::size_t most_bodies = 64;

  struct Piece {
    Bytes bytes;
    bool is_body;
    std::unique_ptr<std::byte[]> copy;
  };

  [[nodiscard]] Bytes run() const noexcept { return {ring_.get() + run_start_, run_end_ - run_start_}; }
  [[nodiscard]] std::size_t oldest_in_ring() const noexcept;
  void close_run();
  bool wrap(std::size_t size) noexcept;
  bool release(std::uint64_t position) noexcept;

  // The stream from `acknowledged_` on is the pieces and then the run, which is the one that still grows.
  std::unique_ptr<std::byte[]> ring_ = std::make_unique_for_overwrite<std::byte[]>(capacity);
  std::size_t run_start_ = 0;
  std::size_t run_end_ = 0;
  std::size_t limit_ = capacity;  // Or where older frames lie behind the run, which stops short of them.
  std::uint64_t acknowledged_ = 0;
  std::uint64_t written_ = 0;
  std::uint64_t end_ = 0;
  std::vector<Piece> pieces_;
  std::size_t bodies_ = 0;
  std::uint64_t last_body_end_ = 0;
};

}  // namespace weft::link::tcp
