#include "base/net/keepalive.hpp"

#include <linux/sockios.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <algorithm>

namespace weft::net {
namespace {

// TCP_RTO_MAX_MS, from Linux 6.15 on. Without it, the probes of a full connection thin out to two minutes.
constexpr int longest_backoff_option = 44;
// The answer to one may still be on its way.
constexpr int unanswered_tries = 2;
constexpr long longest_kernel_wait = 32767;

void set_option(int socket, int level, int option, long value) noexcept {
  const int narrow = static_cast<int>(value);
  ::setsockopt(socket, level, option, &narrow, sizeof narrow);
}

}  // namespace

void keep_probing(int socket, Duration patience) noexcept {
  const long seconds = std::chrono::duration_cast<std::chrono::seconds>(patience).count();
  const long until_probing = std::clamp(seconds / 2, 1L, longest_kernel_wait);
  const long between_probes = std::clamp(seconds / 7, 1L, longest_kernel_wait);
  set_option(socket, IPPROTO_TCP, TCP_KEEPIDLE, until_probing);
  set_option(socket, IPPROTO_TCP, TCP_KEEPINTVL, between_probes);
  set_option(socket, IPPROTO_TCP, TCP_KEEPCNT, std::max((seconds - until_probing) / between_probes, 1L));
  set_option(socket, IPPROTO_TCP, longest_backoff_option, std::clamp(seconds / 4, 1L, 120L) * 1000);
  set_option(socket, SOL_SOCKET, SO_KEEPALIVE, 1);
}

bool has_bytes_in_flight(int socket) noexcept {
  int count = 0;
  return ::ioctl(socket, SIOCOUTQ, &count) == 0 && count != 0;
}

bool is_silent(int socket, Duration patience) noexcept {
  tcp_info info{};
  socklen_t size = sizeof info;
  if (::getsockopt(socket, IPPROTO_TCP, TCP_INFO, &info, &size) != 0) return false;
  const std::chrono::milliseconds quiet(std::min(info.tcpi_last_ack_recv, info.tcpi_last_data_recv));
  return quiet >= patience && std::max(info.tcpi_probes, info.tcpi_retransmits) >= unanswered_tries;
}

}  // namespace weft::net
