#include "base/futex.hpp"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <climits>

namespace weft {

void futex_wait(const std::atomic<std::uint32_t>& word, std::uint32_t seen, Duration limit) noexcept {
  const timespec timeout = to_timespec(limit);
  ::syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, seen, limit == forever ? nullptr : &timeout);
}

void futex_wake_all(const std::atomic<std::uint32_t>& word) noexcept {
  ::syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, INT_MAX);
}

}  // namespace weft
