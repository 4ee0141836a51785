#include "link/tcp/tcp_connection.hpp"

#include <sys/socket.h>

#include <algorithm>
#include <cerrno>

#include "base/net/keepalive.hpp"
#include "base/net/socket.hpp"

namespace weft::link::tcp {
namespace {

// Past this, a larger write saves little and the receiver waits for nothing.
constexpr std::size_t gather_limit = 32 * kib;
// A sender with a full buffer has sent more than this, so it is sure to get room again.
constexpr std::size_t most_untold = ReplayBuffer::capacity / 2;
static_assert(most_untold + 3 * TcpConnection::max_frame < ReplayBuffer::capacity);

Error closed() { return {Errc::peer_closed, "its end of the TCP connection has closed"}; }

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
  is_watched_ = true;
  take_up_socket();
}

void TcpConnection::take_up_socket() noexcept {
  set_watched(std::exchange(is_watched_, false));
  if (net::far_end_of(socket_.get())) return net::hasten_if_local(socket_.get());
  // The handshake's last write has collected the error.
  trouble_ = Trouble::reset;
  join_unsettled();
}

std::byte* TcpConnection::start_frame(std::size_t frame_size, std::size_t body_size) noexcept {
  // One prefix more, so that close() always has room.
  std::byte* room = out_.reserve(2 * sizeof(Prefix) + frame_size);
  if (room == nullptr) [[unlikely]]
    return nullptr;
  store(room, Prefix{static_cast<std::uint32_t>(frame_size), static_cast<std::uint32_t>(body_size), heard_});
  return room + sizeof(Prefix);
}

void TcpConnection::append_frame() noexcept {
  out_.commit(sizeof(Prefix) + load<std::uint32_t>(out_.next()));
  told_ = heard_;
}

std::byte* TcpConnection::reserve(std::size_t size) noexcept { return start_frame(size, 0); }

void TcpConnection::commit(Delivery delivery) noexcept {
  append_frame();
  // A lone message must not wait, and we cannot know that it is alone: so the first of a round goes at once.
  const bool is_first =
      delivery != Delivery::held && std::exchange(last_round_written_, commons_.round) != commons_.round;
  if (delivery == Delivery::now || is_first || out_.unwritten() >= gather_limit) {
    flush();
  } else {
    join_unsettled();
  }
}

bool TcpConnection::send_body(Bytes frame, Bytes body) noexcept {
  std::byte* room = out_.takes_body() ? start_frame(frame.size(), body.size()) : nullptr;
  if (room == nullptr) return false;
  copy_bytes(room, frame.data(), frame.size());
  append_frame();
  out_.append_body(body);
  flush();
  return true;
}

// The socket stays open until the peer has acknowledged the end: only then can no reset lose anything.
void TcpConnection::close() noexcept {
  is_closing_ = true;
  store(out_.next(), Prefix{0, last, heard_});
  append_frame();
  flush();
}

void TcpConnection::flush() noexcept {
  write_some();
  if (has_unsent()) join_unsettled();
}

bool TcpConnection::write_some() noexcept {
  if (!has_unsent() || trouble_ != Trouble::none) return false;
  bool has_written = !receipt_left_.empty() && write_receipt();
  if (receipt_left_.empty() && out_.unwritten() != 0) has_written |= write_stream();
  // Only now is the socket between two frames.
  if (told_ < to_tell_ && receipt_left_.empty() && out_.unwritten() == 0) {
    receipt_ = {0, bare, told_ = heard_};
    receipt_left_ = bytes_of(receipt_);
    has_written |= write_receipt();
  }
  if (watches_room_ && !has_unsent()) commons_.poller.watch_writes(socket_.get(), watches_room_ = false);
  return has_written;
}

bool TcpConnection::write_stream() noexcept {
  std::array<iovec, 8> parts;
  const std::size_t count = write(std::span(parts).first(out_.gather(parts)));
  out_.note_written(count);
  return count != 0;
}

bool TcpConnection::write_receipt() noexcept {
  iovec part{const_cast<std::byte*>(receipt_left_.data()), receipt_left_.size()};
  const std::size_t count = write({&part, 1});
  receipt_left_ = receipt_left_.subspan(count);
  return count != 0;
}

std::size_t TcpConnection::write(std::span<iovec> parts) noexcept {
  const msghdr message{.msg_iov = parts.data(), .msg_iovlen = parts.size()};
  const ssize_t count = parts.size() == 1
                            ? ::send(socket_.get(), parts[0].iov_base, parts[0].iov_len, MSG_NOSIGNAL)
                            : ::sendmsg(socket_.get(), &message, MSG_NOSIGNAL);
  if (count >= 0) {
    commons_.ticker.tick_within(commons_.slow_tick());
    return count;
  }
  if (errno == EFAULT) {
    for (const iovec& part : parts)
      touch_every_page(Bytes(static_cast<std::byte*>(part.iov_base), part.iov_len));
  }
  if (!would_block()) note_trouble();
  return 0;
}

void TcpConnection::drop() noexcept {
  if (std::exchange(has_ended_, true)) return;
  if (socket_) {
    commons_.poller.forget(socket_.get());
    ::shutdown(socket_.get(), SHUT_RDWR);  // A forked child may hold the socket too.
    socket_.reset();
  }
  out_.clear();
  commons_.needs_sweeping = true;
}

bool TcpConnection::receive() {
  if (!socket_) return false;
  const bool for_body = body_missing_ != 0;
  const MutableBytes room = !for_body ? MutableBytes(&in_[in_end_], in_size - in_end_)
                            : body_place_ != nullptr
                                ? MutableBytes(body_place_, body_missing_)
                                : MutableBytes(in_.get(), std::min(body_missing_, in_size));
  const ssize_t count = ::recv(socket_.get(), room.data(), room.size(), 0);
  if (count < 0 && would_block()) return false;

  if (count < 0) {
    if (errno == EFAULT) touch_every_page(room);
    note_trouble();
    give_up_socket();
  } else if (count == 0) {
    // A reset reads like this too, once a write has collected its error. Otherwise the peer meant it.
    trouble_ == Trouble::none || trouble_ == Trouble::peer_has_closed ? end(closed()) : give_up_socket();
  } else if (for_body) {
    fill_body(count);
  } else {
    in_end_ += count;
    deliver();
  }
  if (told_ < to_tell_) join_unsettled();
  return true;
}

void TcpConnection::deliver() {
  while (!has_ended_ && in_end_ - in_start_ >= sizeof(Prefix)) {
    const auto prefix = load<Prefix>(&in_[in_start_]);
    if (prefix.frame_size > capabilities().max_frame || prefix.body_size > capabilities().max_body ||
        !out_.acknowledge(prefix.heard)) [[unlikely]] {
      end({Errc::bad_frame, "a frame on the TCP connection is larger than agreed, or acknowledges too much"});
      return;
    }
    if (in_end_ - in_start_ < sizeof(Prefix) + prefix.frame_size) break;
    const Bytes frame(in_.get() + in_start_ + sizeof(Prefix), prefix.frame_size);
    in_start_ += sizeof(Prefix) + frame.size();
    deliver(prefix, frame);
  }
  // Less than one frame is left, so this always makes room for the rest of it.
  if (in_start_ != in_end_) std::memmove(in_.get(), in_.get() + in_start_, in_end_ - in_start_);
  in_end_ -= std::exchange(in_start_, 0);
  if (heard_ - told_ >= most_untold) to_tell_ = heard_;
  end_if_both_have_closed();
}

[[gnu::always_inline]] inline void TcpConnection::deliver(const Prefix& prefix, Bytes frame) {
  if (frame.empty() && prefix.body_size == bare) return;
  heard_ += sizeof(Prefix) + frame.size();
  if (prefix.body_size == 0) [[likely]] {
    receiver_->on_frame(frame);
  } else if (frame.empty()) {
    to_tell_ = heard_;
    has_heard_last_ = true;
    if (!is_closing_ && !receiver_->will_close()) end(closed());
  } else {
    body_place_ = receiver_->on_body(frame, prefix.body_size);
    if (has_ended_) return;
    body_missing_ = prefix.body_size;
    const std::size_t early = std::min(body_missing_, in_end_ - in_start_);
    if (body_place_ != nullptr) copy_bytes(body_place_, in_.get() + in_start_, early);
    in_start_ += early;
    fill_body(early);
  }
}

// A peer that is not closing answers our end by hanging up.
void TcpConnection::end_if_both_have_closed() {
  if (has_heard_last_ && is_closing_ && out_.is_empty()) end(closed());
}

void TcpConnection::fill_body(std::size_t count) {
  heard_ += count;
  body_missing_ -= count;
  if (body_place_ != nullptr) body_place_ += count;
  if (body_missing_ != 0) return;
  to_tell_ = heard_;  // The sender holds it until then.
  receiver_->on_body_landed();
}

bool TcpConnection::settle() {
  if (trouble_ == Trouble::none || !socket_) return write_some();
  // If the peer has died, what is in the socket will not be sent again.
  if (!receive()) give_up_socket();
  return true;
}

bool TcpConnection::leave_unsettled() noexcept {
  is_unsettled_ = has_unsent() || (socket_ && trouble_ != Trouble::none);
  return !is_unsettled_;
}

void TcpConnection::join_unsettled() noexcept {
  if (!std::exchange(is_unsettled_, true)) commons_.unsettled.push_back(this);
}

void TcpConnection::note_trouble() noexcept {
  const int error = errno;
  join_unsettled();
  if (trouble_ != Trouble::none) return;
  const bool has_timed_out = error == ETIMEDOUT || error == EHOSTUNREACH || error == ENETUNREACH;
  trouble_ = has_timed_out ? Trouble::silence : error == EPIPE ? Trouble::peer_has_closed : Trouble::reset;
}

void TcpConnection::give_up_socket() {
  const bool was_silent = trouble_ == Trouble::silence;
  suspend();
  keeper_.on_broken(was_silent);
}

std::uint64_t TcpConnection::suspend() noexcept {
  if (socket_) {
    commons_.poller.forget(socket_.get());
    // This resets it, even if a forked child holds it too. A plain close would tell the peer that we have
    // gone.
    const sockaddr nowhere{.sa_family = AF_UNSPEC};
    std::ignore = ::connect(socket_.get(), &nowhere, sizeof nowhere);
    socket_.reset();
  }
  in_start_ = in_end_ = 0;
  receipt_left_ = {};
  trouble_ = Trouble::none;
  return heard_;
}

void TcpConnection::resume(Fd socket, std::uint64_t heard_by_peer) {
  socket_ = std::move(socket);
  told_ = heard_;
  if (!out_.rewind(heard_by_peer)) {
    end({Errc::bad_frame, "it asks to resume the TCP connection where it cannot be"});
    return;
  }
  take_up_socket();
  flush();
  end_if_both_have_closed();
}

void TcpConnection::set_watched(bool watched) noexcept {
  if (std::exchange(is_watched_, watched) == watched || !socket_) return;
  watches_room_ = false;
  if (!watched) {
    commons_.poller.forget(socket_.get());
  } else if (!commons_.poller.watch(socket_.get(), *this)) {
    note_trouble();
  }
}

void TcpConnection::watch_for_room() noexcept {
  if (has_unsent() && !std::exchange(watches_room_, true)) commons_.poller.watch_writes(socket_.get(), true);
}

bool TcpConnection::check_on_host() {
  if (!socket_ || trouble_ != Trouble::none || !net::has_bytes_in_flight(socket_.get())) return false;
  if (!net::is_silent(socket_.get(), commons_.socket_patience())) return true;
  trouble_ = Trouble::silence;
  join_unsettled();
  return false;
}

void TcpConnection::on_ready(int /*fd*/) {
  write_some();
  receive();
}

void TcpConnection::end(Error cause) {
  if (has_ended_) return;
  drop();
  receiver_->on_end(is_closing_ && cause.code != Errc::bad_frame ? closed() : std::move(cause));
}

}  // namespace weft::link::tcp
