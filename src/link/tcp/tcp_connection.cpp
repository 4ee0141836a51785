#include "link/tcp/tcp_connection.hpp"

#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>

namespace weft::link::tcp {
namespace {

// Past this, a larger write saves little and the receiver waits for nothing.
constexpr std::size_t gather_limit = 32 * kib;

Error silence() { return {Errc::peer_failed, "its host no longer answers"}; }

// The kernel has found a wild pointer in a body. That is this program's fault and not the peer's, so it meets
// the signal that a copy on any other link would have brought.
template <class Byte>
void touch_every_page(std::span<Byte> body) noexcept {
  constexpr std::size_t page_size = 4 * kib;
  for (std::size_t at = 0; !body.empty() && at < body.size() + page_size; at += page_size) {
    volatile Byte& byte = body[std::min(at, body.size() - 1)];
    [[maybe_unused]] const std::byte value = byte;
    if constexpr (!std::is_const_v<Byte>) byte = value;
  }
}

}  // namespace

void TcpConnection::open(Receiver& receiver) {
  receiver_ = &receiver;
  set_watched(true);
}

std::byte* TcpConnection::reserve(std::size_t size) noexcept {
  const std::size_t needed = sizeof(Prefix) + size;
  if (out_end_ + needed > buffer_size) [[unlikely]] {
    if (out_end_ - out_start_ + needed > buffer_size) return nullptr;
    std::memmove(out_.get(), out_.get() + out_start_, out_end_ - out_start_);
    out_end_ -= out_start_;
    if (holds_body()) body_at_ -= out_start_;
    out_start_ = 0;
  }
  store(&out_[out_end_], Prefix{static_cast<std::uint32_t>(size), 0});
  return &out_[out_end_ + sizeof(Prefix)];
}

void TcpConnection::commit(Delivery delivery) noexcept {
  out_end_ += sizeof(Prefix) + load<Prefix>(&out_[out_end_]).frame_size;
  // A lone message must not wait, and we cannot know that it is alone: so the first of a round goes at once.
  const bool is_first =
      delivery != Delivery::held && std::exchange(last_round_written_, commons_.round) != commons_.round;
  if (delivery == Delivery::now || is_first || out_end_ - out_start_ >= gather_limit) {
    flush();
  } else {
    join_unsettled();
  }
}

bool TcpConnection::send_body(Bytes frame, Bytes body) noexcept {
  std::byte* room = holds_body() ? nullptr : reserve(frame.size());
  if (room == nullptr) return false;
  store(&out_[out_end_],
        Prefix{static_cast<std::uint32_t>(frame.size()), static_cast<std::uint32_t>(body.size())});
  copy_bytes(room, frame.data(), frame.size());
  body_at_ = out_end_ += sizeof(Prefix) + frame.size();
  body_out_ = body;
  flush();
  return true;
}

void TcpConnection::flush() noexcept {
  write_some();
  if (has_unsent()) join_unsettled();
}

bool TcpConnection::write_some() noexcept {
  if (!has_unsent() || trouble_) return false;
  ssize_t count = 0;
  if (holds_body()) {
    std::array<iovec, 3> pieces{{{out_.get() + out_start_, body_at_ - out_start_},
                                 {const_cast<std::byte*>(body_out_.data()), body_out_.size()},
                                 {out_.get() + body_at_, out_end_ - body_at_}}};
    const msghdr message{.msg_iov = pieces.data(), .msg_iovlen = pieces.size()};
    count = ::sendmsg(socket_.get(), &message, MSG_NOSIGNAL);
  } else {
    count = ::send(socket_.get(), &out_[out_start_], out_end_ - out_start_, MSG_NOSIGNAL);
  }
  if (count < 0) {
    if (errno == EFAULT) touch_every_page(body_out_);
    if (!would_block()) note_trouble("sending over TCP");
    return false;
  }
  note_written(count);
  if (commons_.vigil) commons_.vigil->start();
  return true;
}

void TcpConnection::note_written(std::size_t count) noexcept {
  if (holds_body()) {
    const std::size_t of_body = std::min(count - std::min(count, body_at_ - out_start_), body_out_.size());
    body_out_ = body_out_.subspan(of_body);
    count -= of_body;
  }
  out_start_ += count;
  if (has_unsent()) return;
  out_start_ = out_end_ = 0;
  if (std::exchange(watches_room_, false)) commons_.poller.watch_writes(socket_.get(), false);
  if (closing_) ::shutdown(socket_.get(), SHUT_WR);
}

// Closing a socket with unread bytes resets it, and a reset destroys what the peer has not read yet.
// So we only shut our half, and go on reading until the peer has closed.
void TcpConnection::close() noexcept {
  closing_ = true;
  if (has_unsent()) {
    flush();
  } else {
    ::shutdown(socket_.get(), SHUT_WR);
  }
}

void TcpConnection::drop() noexcept {
  if (has_ended()) return;
  commons_.poller.forget(socket_.get());
  ::shutdown(socket_.get(), SHUT_RDWR);  // A forked child may hold the socket too.
  socket_.reset();
  out_start_ = out_end_ = 0;
  body_out_ = {};
  commons_.has_ended_connections = true;
}

bool TcpConnection::receive() {
  if (has_ended()) return false;
  const bool for_body = !body_in_.empty();
  const MutableBytes room = for_body ? body_in_ : MutableBytes(&in_[in_end_], buffer_size - in_end_);
  const ssize_t count = ::recv(socket_.get(), room.data(), room.size(), 0);
  if (count < 0 && would_block()) return false;
  // When both sides close at once, the peer's end may come while it still reads what we owe it.
  if (count == 0 && closing_ && has_unsent() && !trouble_) return false;

  if (count < 0) {
    if (errno == EFAULT) touch_every_page(room);
    note_trouble("receiving over TCP");
    end(trouble_.value_or(Error{}));
  } else if (count == 0) {
    end(trouble_.value_or(Error{Errc::peer_closed, "its end of the TCP connection has closed"}));
  } else if (for_body) {
    fill_body(count);
  } else {
    in_end_ += count;
    deliver();
  }
  return true;
}

void TcpConnection::deliver() {
  while (!has_ended() && in_end_ - in_start_ >= sizeof(Prefix)) {
    const auto prefix = load<Prefix>(&in_[in_start_]);
    if (prefix.frame_size > capabilities().max_frame || prefix.body_size > capabilities().max_body)
        [[unlikely]] {
      end({Errc::bad_frame, "a frame on the TCP connection is larger than agreed"});
      return;
    }
    if (in_end_ - in_start_ < sizeof(Prefix) + prefix.frame_size) break;
    const Bytes frame(in_.get() + in_start_ + sizeof(Prefix), prefix.frame_size);
    in_start_ += sizeof(Prefix) + frame.size();

    if (prefix.body_size == 0) {
      receiver_->on_frame(frame);
    } else if (std::byte* place = receiver_->on_body(frame, prefix.body_size)) {
      body_in_ = {place, prefix.body_size};
      const std::size_t early = std::min(body_in_.size(), in_end_ - in_start_);
      copy_bytes(place, in_.get() + in_start_, early);
      in_start_ += early;
      fill_body(early);
    }
  }
  // Less than one frame is left, so this always makes room for the rest of it.
  if (in_start_ != in_end_) std::memmove(in_.get(), in_.get() + in_start_, in_end_ - in_start_);
  in_end_ -= std::exchange(in_start_, 0);
}

void TcpConnection::fill_body(std::size_t count) {
  body_in_ = body_in_.subspan(count);
  if (body_in_.empty()) receiver_->on_body_landed();
}

bool TcpConnection::settle() {
  if (has_ended()) return false;
  if (!trouble_) return write_some();
  // What the peer sent before the trouble is still owed to the receiver.
  if (!receive()) end(*trouble_);
  return true;
}

bool TcpConnection::leave_unsettled() noexcept {
  is_unsettled_ = !has_ended() && (has_unsent() || trouble_);
  return !is_unsettled_;
}

void TcpConnection::join_unsettled() noexcept {
  if (!std::exchange(is_unsettled_, true)) commons_.unsettled.push_back(this);
}

void TcpConnection::note_trouble(const char* action) noexcept {
  if (!trouble_)
    trouble_ = errno == ETIMEDOUT ? silence() : Error{Errc::peer_failed, fail_errno(action).value().message};
  join_unsettled();
}

void TcpConnection::set_watched(bool watched) noexcept {
  if (has_ended() || std::exchange(is_watched_, watched) == watched) return;
  watches_room_ = false;
  if (!watched) {
    commons_.poller.forget(socket_.get());
  } else if (!commons_.poller.watch(socket_.get(), *this)) {
    note_trouble("watching a TCP socket");
  }
}

void TcpConnection::watch_for_room() noexcept {
  if (has_unsent() && !std::exchange(watches_room_, true)) commons_.poller.watch_writes(socket_.get(), true);
}

bool TcpConnection::check_on_host() {
  if (has_ended() || trouble_ || !has_bytes_in_flight(socket_.get())) return false;
  if (!is_silent(socket_.get())) return true;
  trouble_ = silence();
  join_unsettled();
  return false;
}

void TcpConnection::on_ready(int /*fd*/) {
  write_some();
  receive();
}

void TcpConnection::end(Error cause) {
  if (has_ended()) return;
  drop();
  receiver_->on_end(std::move(cause));
}

}  // namespace weft::link::tcp
