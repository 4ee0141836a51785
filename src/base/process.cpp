#include "base/process.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <climits>

namespace weft {

Fd watch_process(pid_t pid) noexcept { return Fd(static_cast<int>(::syscall(SYS_pidfd_open, pid, 0))); }

std::string own_host_name() {
  std::array<char, HOST_NAME_MAX + 1> name{};
  ::gethostname(name.data(), name.size() - 1);
  return name.data();
}

void raise_to_hard_limit(decltype(RLIMIT_NOFILE) resource) noexcept {
  rlimit limit{};
  if (::getrlimit(resource, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  ::setrlimit(resource, &limit);
}

}  // namespace weft
