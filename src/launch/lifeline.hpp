#pragma once

#include <sys/types.h>

#include "launch/io.hpp"

namespace weft::launch {

/// Has the kernel kill a process or a process group when this object goes, even by SIGKILL of its owner.
///
/// It is a pipe whose ends are both ours. Each is set to send SIGKILL instead of SIGIO, and whichever
/// closes first sets off the other. The kernel remembers the target itself, so a reused id is never hit.
class Lifeline {
 public:
  [[nodiscard]] static Result<Lifeline> open();

  /// `target` is a process, a negated group, or 0 for nobody. Safe between vfork and exec.
  void tie_to(pid_t target) const noexcept;

 private:
  Pipe pipe_;
};

}  // namespace weft::launch
