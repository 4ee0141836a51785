#include "base/thread.hpp"

#include <cerrno>
#include <csignal>

#include "base/bytes.hpp"

namespace weft {
namespace {

constinit thread_local bool is_marked = false;

// A thread's stack is as large as `ulimit -s`, which job scripts raise beyond what the kernel will map.
int create_thread(pthread_t& thread, void* (*body)(void*), void* argument) noexcept {
  if (::pthread_create(&thread, nullptr, body, argument) == 0) return 0;
  pthread_attr_t modest;
  ::pthread_attr_init(&modest);
  ::pthread_attr_setstacksize(&modest, 8 * mib);
  const int problem = ::pthread_create(&thread, &modest, body, argument);
  ::pthread_attr_destroy(&modest);
  return problem;
}

}  // namespace

Result<pthread_t> start_quiet_thread(const char* name, void* (*body)(void*), void* argument) {
  // Signals are the application's, and the thread must not be open to one even for an instant.
  sigset_t all;
  sigset_t before;
  ::sigfillset(&all);
  ::pthread_sigmask(SIG_SETMASK, &all, &before);
  pthread_t thread{};
  const int problem = create_thread(thread, body, argument);
  ::pthread_sigmask(SIG_SETMASK, &before, nullptr);
  errno = problem;
  if (problem != 0) return fail_errno("starting a thread");
  ::pthread_setname_np(thread, name);
  return thread;
}

void mark_as_library_thread() noexcept { is_marked = true; }
bool is_library_thread() noexcept { return is_marked; }

}  // namespace weft
