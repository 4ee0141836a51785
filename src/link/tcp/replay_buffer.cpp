#include "link/tcp/replay_buffer.hpp"

#include <algorithm>
#include <functional>
#include <new>
#include <utility>

namespace weft::link::tcp {

void ReplayBuffer::append_body(Bytes body) {
  close_run();
  pieces_.push_back({body, true});
  ++bodies_;
  last_body_end_ = end_ += body.size();
}

bool ReplayBuffer::copy_bodies(Bytes memory) noexcept {
  for (Piece& piece : pieces_) {
    if (!piece.is_body || std::less()(piece.bytes.data(), memory.data()) ||
        !std::less()(piece.bytes.data(), memory.data() + memory.size()))
      continue;
    piece.copy.reset(new (std::nothrow) std::byte[piece.bytes.size()]);
    if (!piece.copy) return false;
    copy_bytes(piece.copy.get(), piece.bytes.data(), piece.bytes.size());
    piece.bytes = {piece.copy.get(), piece.bytes.size()};
  }
  return true;
}

void ReplayBuffer::close_run() {
  if (run_start_ != run_end_) pieces_.push_back({run(), false});
  run_start_ = run_end_;
}

std::size_t ReplayBuffer::oldest_in_ring() const noexcept {
  const auto oldest = std::ranges::find(pieces_, false, &Piece::is_body);
  return oldest != pieces_.end() ? oldest->bytes.data() - ring_.get() : run_start_;
}

bool ReplayBuffer::wrap(std::size_t size) noexcept {
  if (limit_ != capacity || size >= oldest_in_ring()) return false;
  const bool holds_frames = oldest_in_ring() != run_end_;
  close_run();
  limit_ = holds_frames ? oldest_in_ring() : capacity;
  run_start_ = run_end_ = 0;
  return true;
}

std::size_t ReplayBuffer::gather(std::span<iovec> parts) const noexcept {
  std::size_t count = 0;
  std::size_t to_skip = written_ - acknowledged_;
  const auto add = [&](Bytes bytes) {
    const std::size_t skipped = std::min(to_skip, bytes.size());
    to_skip -= skipped;
    if (skipped == bytes.size() || count == parts.size()) return;
    parts[count++] = {const_cast<std::byte*>(bytes.data() + skipped), bytes.size() - skipped};
  };
  for (const Piece& piece : pieces_) add(piece.bytes);
  add(run());
  return count;
}

bool ReplayBuffer::release(std::uint64_t position) noexcept {
  if (position > written_) return false;
  if (position == end_) {
    clear();  // So a request and its reply always use the same few cache lines.
    return true;
  }
  std::size_t count = position - std::exchange(acknowledged_, position);
  auto piece = pieces_.begin();
  for (; piece != pieces_.end() && piece->bytes.size() <= count; ++piece) {
    count -= piece->bytes.size();
    if (piece->is_body) --bodies_;
  }
  if (piece != pieces_.end()) {
    piece->bytes = piece->bytes.subspan(count);
  } else {
    run_start_ += count;
  }
  pieces_.erase(pieces_.begin(), piece);
  const std::size_t oldest = oldest_in_ring();
  limit_ = oldest > run_end_ ? oldest : capacity;
  return true;
}

bool ReplayBuffer::rewind(std::uint64_t position) noexcept {
  if (position < acknowledged_ || !acknowledge(position)) return false;
  written_ = position;
  return true;
}

void ReplayBuffer::clear() noexcept {
  acknowledged_ = written_ = end_;
  pieces_.clear();
  bodies_ = run_start_ = run_end_ = 0;
  limit_ = capacity;
}

}  // namespace weft::link::tcp
