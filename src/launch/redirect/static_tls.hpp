#pragma once

#include <link.h>

#include <cstddef>

namespace weft::launch {

/// Under an audit module, glibc sizes static thread-local storage before it has seen the program's libraries,
/// so one that needs much of it (ThreadSanitizer, LeakSanitizer, jemalloc) fails to load. A tunable makes
/// room, but a blanket value would break threads with small stacks. So when such a library turns up, before
/// any of the program's code has run, this starts the process afresh with as much as it needs.
class StaticTls {
 public:
  void start(char** arguments, char** environment) noexcept;
  /// Does not return if it restarts the process.
  void make_room_for(const link_map& library) noexcept;
  /// The program's code is about to run, so it is too late from here on.
  void finish() noexcept { arguments_ = nullptr; }

 private:
  void restart_with(std::size_t room) const noexcept;

  char** arguments_ = nullptr;
  char** environment_ = nullptr;
  std::size_t needed_ = 0;
};

}  // namespace weft::launch
