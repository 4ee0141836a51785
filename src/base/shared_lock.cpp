#include "base/shared_lock.hpp"

#include <pthread.h>
#include <sched.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>

#include "base/fd.hpp"
#include "base/futex.hpp"
#include "base/process.hpp"

namespace weft {
namespace {

constexpr std::uint64_t broken = ~std::uint64_t{0};
constexpr int spins = 100;
constexpr int yields = 200;
constexpr useconds_t nap_microseconds = 200;

std::uint64_t look_up_own_name() noexcept {
  struct stat space{};
  ::stat("/proc/self/ns/pid", &space);
  return std::uint64_t{space.st_ino} << 32 | static_cast<std::uint32_t>(::getpid());
}

// Of a process in another PID namespace we know nothing, and silence is not death. Without /proc, we cannot
// tell whether it is in ours.
bool has_died(std::uint64_t holder, std::uint64_t own_name) noexcept {
  if (holder >> 32 != own_name >> 32 || own_name >> 32 == 0) return false;
  const auto pid = static_cast<pid_t>(holder);
  const Fd process = watch_process(pid);
  return process ? is_readable(process.get()) : ::kill(pid, 0) != 0 && errno == ESRCH;
}

}  // namespace

bool SharedLock::lock_slowly() noexcept {
  std::uint64_t name = own_name.load(std::memory_order_relaxed);
  if (name == 0) {
    [[maybe_unused]] static const int registered = ::pthread_atfork(nullptr, nullptr, [] { own_name = 0; });
    own_name = name = look_up_own_name();
  }
  for (int tries = 0;; tries += tries < spins + yields ? 1 : 0) {
    std::uint64_t holder = holder_.load(std::memory_order_relaxed);
    if (holder == broken) return false;
    if (holder == 0 && try_lock(name)) return true;
    if (tries < spins) {
      cpu_relax();
    } else if (tries < spins + yields) {
      ::sched_yield();
    } else if (holder != 0 && has_died(holder, name)) {
      holder_.compare_exchange_strong(holder, broken);  // Unless it let go before it died.
    } else {
      ::usleep(nap_microseconds);
    }
  }
}

}  // namespace weft
