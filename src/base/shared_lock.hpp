#pragma once

#include <pthread.h>

#include "base/bytes.hpp"
#include "base/pinned.hpp"

namespace weft {

/// A lock in memory that several processes map. One of them constructs it there, and none destroys it.
class alignas(cache_line) SharedLock : Pinned {
 public:
  SharedLock() noexcept;

  /// False, for good, once a process has died holding it: what it guards may be half changed.
  [[nodiscard]] bool lock() noexcept;
  void unlock() noexcept { ::pthread_mutex_unlock(&mutex_); }

 private:
  pthread_mutex_t mutex_;
  bool is_broken_ = false;
};

}  // namespace weft
