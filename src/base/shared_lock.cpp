#include "base/shared_lock.hpp"

#include <cerrno>

#include "base/futex.hpp"

namespace weft {

SharedLock::SharedLock() noexcept {
  pthread_mutexattr_t attributes;
  ::pthread_mutexattr_init(&attributes);
  ::pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
  ::pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
  ::pthread_mutex_init(&mutex_, &attributes);
  ::pthread_mutexattr_destroy(&attributes);
}

bool SharedLock::lock() noexcept {
  // It is mostly held for nanoseconds, so sleeping at once would cost far more than waiting.
  constexpr int tries = 100;
  int result = ::pthread_mutex_trylock(&mutex_);
  for (int tried = 1; result == EBUSY; ++tried) {
    cpu_relax();
    result = tried < tries ? ::pthread_mutex_trylock(&mutex_) : ::pthread_mutex_lock(&mutex_);
  }
  if (result == EOWNERDEAD) {
    is_broken_ = true;
    ::pthread_mutex_consistent(&mutex_);
  } else if (result != 0) {
    return false;
  }
  if (!is_broken_) return true;
  unlock();
  return false;
}

}  // namespace weft
