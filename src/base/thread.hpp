#pragma once

#include <pthread.h>

#include "base/error.hpp"

namespace weft {

/// Starts a thread inside somebody else's process: it takes no signals. The caller joins or detaches it.
[[nodiscard]] Result<pthread_t> start_quiet_thread(const char* name, void* (*body)(void*), void* argument);

/// Keeps the application's code, which expects its own threads, off the calling thread for good.
void mark_as_library_thread() noexcept;
[[nodiscard]] bool is_library_thread() noexcept;

}  // namespace weft
