#include "bootstrap/lines/line.hpp"

#include <fmt/core.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "base/log.hpp"
#include "base/net/keepalive.hpp"
#include "bootstrap/channel.hpp"

namespace weft::bootstrap {

Line::Line(Poller& poller, Duration patience, std::function<void(const Message&)> deliver,
           std::function<void()> on_farewell)
    : poller_(poller),
      patience_(patience),
      deliver_(std::move(deliver)),
      on_farewell_(std::move(on_farewell)) {}

Duration Line::probing_time(Duration patience) noexcept {
  return std::max<Duration>(patience / 3, std::chrono::seconds(2));
}

void Line::attach(Fd socket) {
  if (has_hung_up_) return;
  drop(ECONNRESET);
  if (!poller_.watch(socket.get(), *this)) return reset_connection(socket);
  net::keep_probing(socket.get(), probing_time(patience_));
  socket_ = std::move(socket);
  unheard_ = {};
  loaded_ = acknowledged_;
  unwritten_ = 0;
  is_waiting_for_room_ = was_reset_ = false;
  incoming_.clear();
  flush();
}

void Line::post(const Message& message) {
  if (has_hung_up_) return;
  unacknowledged_.push_back(message);
  if (!is_waiting_for_room_) flush();
}

void Line::on_tick() {
  if (!socket_) {
    unheard_ += Ticker::period;
  } else if (net::is_silent(socket_.get(), probing_time(patience_))) {
    drop(ETIMEDOUT);
  }
}

// The last tenth is for noticing, and for ending the job.
bool Line::has_run_out() const noexcept { return !socket_ && unheard_ >= patience_ - (patience_ / 10); }

void Line::hang_up() {
  has_hung_up_ = true;
  unacknowledged_.clear();
  if (!socket_) return;
  poller_.forget(socket_.get());
  socket_.reset();
}

void Line::drop(int error) {
  if (!socket_) return;
  poller_.forget(socket_.get());
  reset_connection(socket_);
  const bool was_reset = error == ECONNRESET || error == ECONNABORTED;
  unheard_ = was_reset ? Duration::zero() : probing_time(patience_);
}

void Line::on_ready(int /*fd*/) {
  receive();
  flush();
}

void Line::receive() {
  std::array<std::byte, 128 * kib> piece;
  const ssize_t count = ::recv(socket_.get(), piece.data(), piece.size(), 0);
  if (count == 0 || (count < 0 && errno == EPIPE)) {
    if (was_reset_) return drop(ECONNRESET);
    hang_up();
    return on_farewell_();
  }
  if (count < 0) return would_block() ? void() : drop(errno);
  incoming_.insert(incoming_.end(), piece.begin(), piece.begin() + count);
  take_frames();
}

void Line::take_frames() {
  std::size_t taken = 0;
  while (!has_hung_up_ && incoming_.size() - taken >= sizeof(Header)) {
    const auto header = load<Header>(incoming_.data() + taken);
    const Bytes rest = Bytes(incoming_).subspan(taken + sizeof header);
    if (header.size > largest_frame) {
      Log().error(
          fmt::format("another host has announced a frame of {} bytes, and is given up", header.size));
      hang_up();
      return on_farewell_();
    }
    if (rest.size() < header.size) break;
    taken += sizeof header + header.size;

    for (; acknowledged_ < header.received && !unacknowledged_.empty(); ++acknowledged_)
      unacknowledged_.pop_front();
    owes_receipt_ |= header.number != 0;
    if (header.number != received_ + 1) continue;
    ++received_;
    deliver_({header.topic, std::make_shared<const Blob>(rest.begin(), rest.begin() + header.size)});
  }
  incoming_.erase(incoming_.begin(), incoming_.begin() + static_cast<std::ptrdiff_t>(taken));
}

bool Line::load_next_frame() {
  loaded_ = std::max(loaded_, acknowledged_);
  if (loaded_ - acknowledged_ < unacknowledged_.size()) {
    const Message& next = unacknowledged_[loaded_++ - acknowledged_];
    body_ = next.body;
    header_ = {loaded_, received_, static_cast<std::uint32_t>(body_->size()), next.topic, 0};
  } else if (owes_receipt_) {
    header_ = {0, received_, 0, Topic::receipt, 0};
  } else {
    return false;
  }
  owes_receipt_ = false;
  unwritten_ = sizeof header_ + header_.size;
  return true;
}

void Line::flush() {
  while (socket_ && (unwritten_ != 0 || load_next_frame())) {
    const Bytes body = header_.size == 0 ? Bytes() : Bytes(*body_);
    const Bytes of_body = body.last(std::min(unwritten_, body.size()));
    const Bytes of_header = bytes_of(header_).last(unwritten_ - of_body.size());
    std::array<iovec, 2> parts{{{const_cast<std::byte*>(of_header.data()), of_header.size()},
                                {const_cast<std::byte*>(of_body.data()), of_body.size()}}};
    const msghdr frame{.msg_iov = parts.data(), .msg_iovlen = parts.size()};
    if (const ssize_t count = ::sendmsg(socket_.get(), &frame, MSG_NOSIGNAL); count >= 0) {
      unwritten_ -= count;
      continue;
    }
    // After these two, the last that the other end has said is still to be read.
    was_reset_ |= errno == ECONNRESET;
    if (!would_block() && errno != EPIPE && errno != ECONNRESET) drop(errno);
    break;
  }
  const bool must_wait = unwritten_ != 0;
  if (socket_ && std::exchange(is_waiting_for_room_, must_wait) != must_wait)
    poller_.watch_writes(socket_.get(), must_wait);
}

void reset_connection(Fd& socket) noexcept {
  const linger at_once{.l_onoff = 1, .l_linger = 0};
  ::setsockopt(socket.get(), SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
  socket.reset();
}

}  // namespace weft::bootstrap
