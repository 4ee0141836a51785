#include "link/tcp/relay.hpp"

#include <gtest/gtest.h>
#include <sys/socket.h>

#include <algorithm>

namespace weft::link {

Relay::Relay(const Station& listener, Poller& poller)
    : poller_(poller), target_(load<net::Endpoint>(listener.link->address().data())) {
  EXPECT_TRUE(poller_.watch(listener_.get(), *this));
}

Relay::~Relay() {
  reset_all();
  poller_.forget(listener_.get());
}

void Relay::reset_all(Told told) {
  for (Call& call : open_) hang_up(call, told);
  open_.clear();
  ++resets;
}

void Relay::hang_up(Call& call, Told told) {
  for (End& end : call) {
    poller_.forget(end.socket.get());
    const linger abruptly{.l_onoff = 1};
    ::setsockopt(end.socket.get(), SOL_SOCKET, SO_LINGER, &abruptly, sizeof abruptly);
    if (told == (&end == call.data() ? Told::listener : Told::dialler))
      left_dangling_.push_back(std::move(end.socket));
  }
}

void Relay::on_ready(int fd) {
  if (fd == listener_.get()) {
    Call& call = open_.emplace_back();
    call[0].socket.reset(::accept4(fd, nullptr, nullptr, SOCK_NONBLOCK));
    call[1].socket = net::start_connecting(target_).value();
    for (const End& end : call) EXPECT_TRUE(poller_.watch(end.socket.get(), *this));
    from_latest_dialler.clear();
  }
  std::erase_if(open_, [&](Call& call) {
    const bool is_sound = pass(call[0], call[1]) && pass(call[1], call[0]);
    if (!is_sound) hang_up(call, Told::both);
    return !is_sound;
  });
  if (allowance != 0) return;
  reset_all(told_next);
  allowance = next_allowance ? next_allowance() : SIZE_MAX;
}

bool Relay::pass(End& from, End& to) {
  if (to.waiting.empty() && !from.has_closed) {
    std::array<std::byte, 64 * kib> bytes;
    const ssize_t count = ::recv(from.socket.get(), bytes.data(), bytes.size(), 0);
    if (count < 0) return would_block();
    from.has_closed = count == 0;
    if (from.has_closed) ::shutdown(to.socket.get(), SHUT_WR);
    to.waiting.assign(bytes.begin(), bytes.begin() + count);
    if (&from == open_.back().data() && from_latest_dialler.size() < kib)
      from_latest_dialler.insert(from_latest_dialler.end(), to.waiting.begin(), to.waiting.end());
  }
  if (to.waiting.empty()) return true;
  const ssize_t count =
      ::send(to.socket.get(), to.waiting.data(), std::min(to.waiting.size(), allowance), MSG_NOSIGNAL);
  if (count < 0 && !would_block()) return false;
  const std::size_t passed = std::max<ssize_t>(count, 0);
  to.waiting.erase(to.waiting.begin(), to.waiting.begin() + static_cast<std::ptrdiff_t>(passed));
  allowance -= passed;
  bytes_passed += passed;
  poller_.watch_writes(to.socket.get(), !to.waiting.empty());
  return true;
}

}  // namespace weft::link
