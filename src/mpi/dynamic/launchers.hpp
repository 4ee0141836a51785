#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/lifeline.hpp"

namespace weft::mpi {

/// A `weft run` that this process has started. It is killed, and its job with it, when this object goes or
/// this process ends.
class Launcher {
 public:
  /// `variable` is NAME=VALUE, and joins our environment. `program` is for messages.
  [[nodiscard]] static Result<Launcher> start(const std::vector<std::string>& arguments,
                                              const std::string& variable, std::string program);

  /// Its exit status, as a shell gives it, once it has ended.
  [[nodiscard]] std::optional<int> status();
  int wait();
  void kill_and_wait();

  [[nodiscard]] const std::string& program() const noexcept { return program_; }

 private:
  Launcher(pid_t pid, Lifeline lifeline, std::string program) noexcept
      : pid_(pid), lifeline_(std::move(lifeline)), program_(std::move(program)) {}

  void reap(int options);

  pid_t pid_;
  Lifeline lifeline_;
  std::string program_;
  std::optional<int> status_;
};

/// Lets its job run on, for await_offspring_at_exit().
void keep_until_exit(Launcher launcher);

/// How many processors a spawned job may use: all of our launcher's, even if this rank is bound to one.
[[nodiscard]] int processors_for_offspring();

}  // namespace weft::mpi
