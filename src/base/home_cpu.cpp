#include "base/home_cpu.hpp"

#include <sched.h>

#include <algorithm>

namespace weft {
namespace {

constexpr Duration most_patience = std::chrono::seconds(10);

}  // namespace

HomeCpu::HomeCpu(int index, int count) noexcept {
  cpu_set_t allowed;
  if (::sched_getaffinity(0, sizeof allowed, &allowed) != 0 || count <= CPU_COUNT(&allowed)) return;
  for (long place = long{index} * CPU_COUNT(&allowed) / count; place >= 0;) {
    ++cpu_;
    if (CPU_ISSET(cpu_, &allowed)) --place;
  }
}

void HomeCpu::go_back() noexcept {
  if (cpu_ < 0 || ::sched_getcpu() == cpu_) return;
  const Instant now = std::chrono::steady_clock::now();
  if (now < next_return_) return;
  patience_ = std::min(2 * patience_, most_patience);
  next_return_ = now + patience_;

  cpu_set_t allowed;
  if (::sched_getaffinity(0, sizeof allowed, &allowed) != 0 || !CPU_ISSET(cpu_, &allowed)) return;
  cpu_set_t home;
  CPU_ZERO(&home);
  CPU_SET(cpu_, &home);
  if (::sched_setaffinity(0, sizeof home, &home) == 0) ::sched_setaffinity(0, sizeof allowed, &allowed);
}

}  // namespace weft
