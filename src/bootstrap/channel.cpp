#include "bootstrap/channel.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>

#include "base/unix_socket.hpp"

namespace weft::bootstrap {

void Channel::send(Kind kind, Bytes body, int passenger) {
  const FrameHeader header{protocol_version, kind, static_cast<std::uint32_t>(body.size())};
  outgoing_ = WireWriter().put_raw(outgoing_).put(header).put_raw(body).take();
  flush(passenger);
}

bool Channel::flush(int passenger) {
  while (sent_ < outgoing_.size()) {
    const ssize_t count = send_with_fd(fd(), Bytes(outgoing_).subspan(sent_), std::exchange(passenger, -1));
    if (count < 0 && would_block()) return false;
    if (count < 0) {
      note_failure_of("sending");
      break;
    }
    sent_ += count;
  }
  outgoing_ = Blob();
  sent_ = 0;
  return true;
}

// A frame is lost, so neither end may wait for more.
void Channel::note_failure_of(std::string_view step) {
  if (trouble_ || errno == EPIPE || errno == ECONNRESET) return;
  trouble_ = fail_errno(step).value();
  ::shutdown(fd(), SHUT_RDWR);
}

Result<bool> Channel::fill(std::size_t size) {
  while (incoming_.size() < size) {
    // Memory grows with what has come, not with what a header promises.
    const std::size_t had = incoming_.size();
    incoming_.resize(std::min(size, had + (64 * kib)));
    const ssize_t count = receive_with_fd(fd(), MutableBytes(incoming_).subspan(had), passenger_);
    const bool later = count < 0 && would_block();
    if (count < 0 && !later) note_failure_of("receiving");
    incoming_.resize(had + std::max<ssize_t>(count, 0));
    if (trouble_) return Failure(*trouble_);
    if (later) return false;
    if (count <= 0) return fail(Errc::peer_closed, "the connection has closed");
  }
  return true;
}

Result<std::optional<Frame>> Channel::receive() {
  auto whole = fill(sizeof(FrameHeader));
  if (!whole) return Failure(whole.error());
  if (!*whole) return std::nullopt;

  const auto header = load<FrameHeader>(incoming_.data());
  if (header.version != protocol_version) {
    return fail(Errc::bad_frame,
                fmt::format("it speaks version {} of the launch protocol, and Weft {} speaks version {}",
                            header.version, WEFT_VERSION, protocol_version));
  }
  if (header.size > largest_frame) {
    return fail(Errc::bad_frame, fmt::format("it announced a frame of {} bytes", header.size));
  }

  whole = fill(sizeof header + header.size);
  if (!whole) return Failure(whole.error());
  if (!*whole) return std::nullopt;
  Frame frame{header.kind, Blob(incoming_.begin() + sizeof header, incoming_.end()), std::move(passenger_)};
  incoming_.clear();
  return frame;
}

void Channel::send_and_wait(Kind kind, Bytes body) {
  send(kind, body);
  while (!flush()) sleep_until(POLLOUT);
}

Result<Frame> Channel::wait_for_frame() {
  for (;;) {
    sleep_until(POLLIN);
    auto frame = receive();
    if (!frame) return Failure(frame.error());
    if (std::optional<Frame>& whole = *frame) return std::move(*whole);
  }
}

void Channel::sleep_until(short events) const noexcept {
  pollfd request{.fd = fd(), .events = events};
  ::poll(&request, 1, -1);
}

}  // namespace weft::bootstrap
