#include "link/tcp/vigil.hpp"

#include <linux/sockios.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include <algorithm>

namespace weft::link::tcp {
namespace {

constexpr std::chrono::seconds longest_silence{15};
constexpr int seconds_until_probing = 5;
constexpr int seconds_between_probes = 2;
constexpr int most_probes = (longest_silence.count() - seconds_until_probing) / seconds_between_probes;
constexpr int most_repeated_calls = 4;
// TCP_RTO_MAX_MS, from Linux 6.15 on. Without it, the probes of a full connection thin out to two minutes.
constexpr int longest_backoff_option = 44;
constexpr int longest_backoff_milliseconds = 4000;
// The answer to one may still be on its way.
constexpr int unanswered_tries = 2;

void set_option(int socket, int level, int option, int value) noexcept {
  ::setsockopt(socket, level, option, &value, sizeof value);
}

}  // namespace

void keep_probing(int socket) noexcept {
  set_option(socket, IPPROTO_TCP, TCP_KEEPIDLE, seconds_until_probing);
  set_option(socket, IPPROTO_TCP, TCP_KEEPINTVL, seconds_between_probes);
  set_option(socket, IPPROTO_TCP, TCP_KEEPCNT, most_probes);
  set_option(socket, IPPROTO_TCP, TCP_SYNCNT, most_repeated_calls);
  set_option(socket, IPPROTO_TCP, longest_backoff_option, longest_backoff_milliseconds);
  set_option(socket, SOL_SOCKET, SO_KEEPALIVE, 1);
}

bool has_bytes_in_flight(int socket) noexcept {
  int count = 0;
  return ::ioctl(socket, SIOCOUTQ, &count) == 0 && count != 0;
}

bool is_silent(int socket) noexcept {
  tcp_info info{};
  socklen_t size = sizeof info;
  if (::getsockopt(socket, IPPROTO_TCP, TCP_INFO, &info, &size) != 0) return false;
  const std::chrono::milliseconds quiet(std::min(info.tcpi_last_ack_recv, info.tcpi_last_data_recv));
  return quiet >= longest_silence && std::max(info.tcpi_probes, info.tcpi_retransmits) >= unanswered_tries;
}

Vigil::~Vigil() {
  if (timer_) poller_.forget(timer_.get());
}

Result<> Vigil::open() {
  Fd timer(::timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK));
  if (!timer) return fail_errno("making a timer");
  return poller_.watch(timer.get(), *this).map([&] { timer_ = std::move(timer); });
}

void Vigil::on_ready(int fd) {
  std::uint64_t ticks = 0;
  if (::read(fd, &ticks, sizeof ticks) > 0 && !look_()) set_running(false);
}

void Vigil::set_running(bool is_running) noexcept {
  is_running_ = is_running;
  const timespec period{.tv_sec = is_running ? 1 : 0};
  const itimerspec plan{period, period};
  ::timerfd_settime(timer_.get(), 0, &plan, nullptr);
}

}  // namespace weft::link::tcp
