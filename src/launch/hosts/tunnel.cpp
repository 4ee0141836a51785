#include "launch/hosts/tunnel.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

namespace weft::launch {
namespace {

constexpr std::size_t window = 256 * kib;
constexpr std::array streams{Stream::input, Stream::output, Stream::error};

}  // namespace

Tunnel::~Tunnel() {
  for (End& end : ends_) close(end);
}

void Tunnel::send_from(Stream stream, Fd pipe) {
  ::fcntl(pipe.get(), F_SETFL, O_NONBLOCK);
  end_of(stream) = {.pipe = std::move(pipe), .is_sending = true, .credit = window};
  set_watched(end_of(stream), true);
}

void Tunnel::receive_into(Stream stream, Fd pipe) {
  ::fcntl(pipe.get(), F_SETFL, O_NONBLOCK);
  end_of(stream) = {.pipe = std::move(pipe)};
}

bool Tunnel::hear(const Message& message) {
  if (message.topic != Topic::data && message.topic != Topic::credit) return false;
  Stream stream{};
  if (!message.read(stream) || stream > Stream::error || !end_of(stream).pipe) return true;
  End& end = end_of(stream);
  if (std::string text; message.topic == Topic::data && message.read(stream, text)) {
    end.is_complete = text.empty();
    end.backlog += text;
    write(stream);
  } else if (std::size_t count = 0; message.read(stream, count) && count != 0) {
    end.credit += count;
    set_watched(end, true);
  } else {
    close(end);  // Its writer now finds the reader gone, as it would without us in between.
  }
  return true;
}

void Tunnel::cut() {
  for (End& end : ends_) {
    end.is_complete = true;
    if (end.backlog.empty()) close(end);
  }
}

bool Tunnel::has_received_all() const {
  return std::ranges::none_of(ends_, [](const End& end) { return end.pipe && !end.is_sending; });
}

void Tunnel::on_ready(int fd) {
  for (const Stream stream : streams) {
    if (end_of(stream).pipe.get() == fd) return end_of(stream).is_sending ? read(stream) : write(stream);
  }
}

void Tunnel::read(Stream stream) {
  End& end = end_of(stream);
  std::array<char, 64 * kib> piece;
  const ssize_t count = ::read(end.pipe.get(), piece.data(), std::min(piece.size(), end.credit));
  if (count < 0 && would_block()) return;
  other_end_.tell(Topic::data, stream, std::string(piece.data(), std::max<ssize_t>(count, 0)));
  if (count <= 0) return close(end);
  end.credit -= count;
  set_watched(end, end.credit != 0);
}

void Tunnel::write(Stream stream) {
  End& end = end_of(stream);
  const ssize_t count =
      end.backlog.empty() ? 0 : ::write(end.pipe.get(), end.backlog.data(), end.backlog.size());
  if (count < 0 && !would_block()) {
    other_end_.tell(Topic::credit, stream, std::size_t{0});
    return close(end);
  }
  if (count > 0) {
    end.backlog.erase(0, count);
    other_end_.tell(Topic::credit, stream, static_cast<std::size_t>(count));
  }
  if (end.is_complete && end.backlog.empty()) return close(end);
  set_watched(end, !end.backlog.empty());
}

void Tunnel::set_watched(End& end, bool wanted) {
  if (!end.pipe || end.is_watched == wanted) return;
  if (!wanted) poller_.forget(end.pipe.get());
  end.is_watched = wanted && poller_.watch(end.pipe.get(), *this);
  if (end.is_watched && !end.is_sending) poller_.watch_writes(end.pipe.get(), true);
}

void Tunnel::close(End& end) {
  set_watched(end, false);
  end = {};
}

}  // namespace weft::launch
