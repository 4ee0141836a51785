#include "launch/descriptors.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>

#include "base/fd.hpp"

namespace weft::launch {

Result<> reserve_descriptors(int ranks, int cpus) {
  int filler = ::open("/dev/null", O_RDWR);
  while (filler >= 0 && filler <= STDERR_FILENO) filler = ::dup(filler);
  Fd(filler).reset();

  // A rank costs us two streams, a lifeline and a socket, and with a wrapper a pidfd and another lifeline.
  const rlim_t least = 16 + (5 * static_cast<rlim_t>(ranks));
  const rlim_t most = 32 + (8 * static_cast<rlim_t>(ranks)) + cpus;
  // A rank spends fewer on its peers, and its program keeps the room that it expects.
  constexpr rlim_t for_programs = 512;

  rlimit limit{};
  if (::getrlimit(RLIMIT_NOFILE, &limit) != 0) return fail_errno("getrlimit");
  if (limit.rlim_max < least) {
    return fail(Errc::invalid, fmt::format("{} ranks need {} file descriptors, but the hard limit is {} "
                                           "(see `ulimit -Hn`)",
                                           ranks, least, limit.rlim_max));
  }
  if (limit.rlim_cur < most + for_programs) {
    limit.rlim_cur = std::min(most + for_programs, limit.rlim_max);
    ::setrlimit(RLIMIT_NOFILE, &limit);
  }

  // Once a process has threads, each growth of its descriptor table sleeps for milliseconds. Grow it now.
  const Fd highest(::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, std::min(most, limit.rlim_cur - 1)));
  return {};
}

}  // namespace weft::launch
