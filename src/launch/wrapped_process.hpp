#pragma once

#include "base/lifeline.hpp"
#include "launch/ending.hpp"

namespace weft::launch {

/// A rank's process that is not our child, because a shell, an interpreter or a debugger started it.
/// It is killed when this object goes.
class WrappedProcess {
 public:
  [[nodiscard]] static Result<WrappedProcess> adopt(pid_t pid);

  [[nodiscard]] pid_t pid() const noexcept { return pid_; }
  /// Readable once the process has ended. Negative if the system has no pidfd for us.
  [[nodiscard]] int fd() const noexcept { return pidfd_.get(); }
  /// Only the parent is sure to learn how, so this may be `unknown`.
  [[nodiscard]] Ending ending() const;

  void signal(int number) const noexcept;
  /// Lets the process outlive this object.
  void spare() const noexcept { lifeline_.tie_to(0); }

 private:
  WrappedProcess(pid_t pid, Lifeline lifeline) noexcept;

  pid_t pid_;
  Fd pidfd_;
  Lifeline lifeline_;
};

/// Whether a signal or a debugger has stopped the process, which may be any.
[[nodiscard]] bool is_stopped(pid_t pid);

}  // namespace weft::launch
