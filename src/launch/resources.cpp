#include "launch/resources.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>

#include "base/bytes.hpp"
#include "base/fd.hpp"
#include "launch/placement/cpus.hpp"

namespace weft::launch {
namespace {

// By default a thread's stack is as large as `ulimit -s`, which job scripts raise for their ranks' sake.
void keep_thread_stacks_modest() noexcept {
  pthread_attr_t modest;
  ::pthread_attr_init(&modest);
  ::pthread_attr_setstacksize(&modest, 8 * mib);
  ::pthread_setattr_default_np(&modest);
  ::pthread_attr_destroy(&modest);
}

}  // namespace

Result<> prepare_process(int ranks, int hosts) {
  keep_thread_stacks_modest();
  int filler = ::open("/dev/null", O_RDWR);
  while (filler >= 0 && filler <= STDERR_FILENO) filler = ::dup(filler);
  Fd(filler).reset();

  // A rank costs us two streams, a lifeline and a socket, and with a wrapper a pidfd and another lifeline.
  // Another host costs a socket and two pipes, and its remote shell a lifeline and a file.
  const rlim_t least = 18 + (5 * static_cast<rlim_t>(ranks + hosts));
  const rlim_t most = 48 + (8 * static_cast<rlim_t>(ranks + hosts)) + allowed_cpus().size();
  // A rank spends fewer on its peers, and its program keeps the room that it expects.
  constexpr rlim_t for_programs = 512;

  rlimit limit{};
  if (::getrlimit(RLIMIT_NOFILE, &limit) != 0) return fail_errno("getrlimit");
  if (limit.rlim_max < least) {
    return fail(Errc::invalid,
                fmt::format("{} ranks{} need {} file descriptors, but the hard limit is {} "
                            "(see `ulimit -Hn`)",
                            ranks, hosts == 0 ? "" : fmt::format(" here and {} other hosts", hosts), least,
                            limit.rlim_max));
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
