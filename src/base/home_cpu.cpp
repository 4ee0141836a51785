#include "base/home_cpu.hpp"

#include <sched.h>

#include <algorithm>
#include <bit>
#include <thread>

#include "base/file.hpp"
#include "base/text.hpp"

namespace weft {
namespace {

constexpr Duration least_patience = std::chrono::milliseconds(1);
constexpr Duration most_patience = std::chrono::milliseconds(128);
constexpr Duration time_between_searches = std::chrono::milliseconds(2);

// On the whole machine. The file has such a line as "0.52 0.58 0.59 2/431 9377".
std::optional<int> runnable_threads() {
  const std::string text = read_file("/proc/loadavg");
  const std::string_view before = std::string_view(text).substr(0, text.find('/'));
  return to_number<int>(before.substr(before.rfind(' ') + 1));
}

// Moves the calling thread to one of the CPUs that `narrow` leaves it, but does not bind it there.
void move_within(const auto& narrow) noexcept {
  cpu_set_t allowed;
  if (::sched_getaffinity(0, sizeof allowed, &allowed) != 0) return;
  cpu_set_t goal = allowed;
  narrow(goal);
  if (::sched_setaffinity(0, sizeof goal, &goal) == 0) ::sched_setaffinity(0, sizeof allowed, &allowed);
}

}  // namespace

HomeCpu::HomeCpu(int index, int count) noexcept {
  cpu_set_t allowed;
  if (::sched_getaffinity(0, sizeof allowed, &allowed) != 0 || count <= CPU_COUNT(&allowed)) return;
  cpus_ = CPU_COUNT(&allowed);
  for (long place = long{index} * CPU_COUNT(&allowed) / count; place >= 0;) {
    ++cpu_;
    if (CPU_ISSET(cpu_, &allowed)) --place;
  }
}

// The kernel moves no thread that only yields, but it wakes a sleeper on an idle CPU.
bool HomeCpu::seek_idle_cpu() noexcept {
  const Instant now = std::chrono::steady_clock::now();
  if (cpus_ < 2 || now < next_search_) return false;
  next_search_ = now + time_between_searches;
  if (runnable_threads().value_or(cpus_ + 1) > cpus_) return false;
  const int shared = ::sched_getcpu();
  std::this_thread::sleep_for(std::chrono::microseconds(1));
  // After a busy spell, the kernel does not look for one. Our fellow may be about to leave too, so we toss a
  // coin.
  const bool is_heads = std::popcount(static_cast<std::uint64_t>(now.time_since_epoch().count())) % 2 == 0;
  if (is_heads && shared >= 0 && ::sched_getcpu() == shared)
    move_within([&](cpu_set_t& cpus) { CPU_CLR(shared, &cpus); });
  return true;
}

void HomeCpu::go_back() noexcept {
  if (cpu_ < 0 || ::sched_getcpu() == cpu_) return;
  const Instant now = std::chrono::steady_clock::now();
  if (now < next_return_) return;
  const bool has_stayed = now - next_return_ > 4 * patience_;
  patience_ = has_stayed ? std::max(patience_ / 4, least_patience) : std::min(2 * patience_, most_patience);
  next_return_ = now + patience_;
  move_within([this](cpu_set_t& cpus) {
    const bool is_allowed = CPU_ISSET(cpu_, &cpus);
    CPU_ZERO(&cpus);
    if (is_allowed) CPU_SET(cpu_, &cpus);
  });
}

}  // namespace weft
