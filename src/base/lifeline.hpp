#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "base/error.hpp"
#include "base/fd.hpp"

namespace weft {

/// Has the kernel kill a process or a process group when this object goes, even by SIGKILL of its owner.
///
/// It is a pipe whose ends are both ours. Each is set to send SIGKILL instead of SIGIO, and whichever
/// closes first sets off the other. The kernel remembers the target itself, so a reused id is never hit.
class Lifeline {
 public:
  [[nodiscard]] static Result<Lifeline> open() {
    std::array<int, 2> ends{};
    if (::pipe2(ends.data(), O_CLOEXEC) != 0) return fail_errno("making a pipe");
    Lifeline lifeline;
    lifeline.ends_ = {Fd(ends[0]), Fd(ends[1])};
    return lifeline;
  }

  /// `target` is a process, a negated group, or 0 for nobody. Safe between vfork and exec.
  void tie_to(pid_t target) const noexcept {
    for (const Fd& end : ends_) {
      ::fcntl(end.get(), F_SETOWN, target);
      ::fcntl(end.get(), F_SETSIG, SIGKILL);
      ::fcntl(end.get(), F_SETFL, O_ASYNC);
    }
  }

 private:
  std::array<Fd, 2> ends_;
};

}  // namespace weft
