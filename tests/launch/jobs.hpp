#pragma once

#include <gmock/gmock.h>

#include "support/command.hpp"

// What the tests that run real jobs share.
namespace weft::test {

using Words = std::vector<std::string>;

/// `weft run` with these arguments. The strings of `spaced` are split at their spaces, unless they are paths.
[[nodiscard]] Command job(const Words& spaced, const Words& last = {});
/// `weft run OPTIONS sh -c SCRIPT`.
[[nodiscard]] Command shell_job(const std::string& options, const std::string& script);

/// A program that tests/launch builds.
[[nodiscard]] std::string built(const std::string& name);

[[nodiscard]] std::vector<std::string> sorted_lines(std::string_view text);

/// The numbers after each "pid " in the text.
[[nodiscard]] std::vector<pid_t> pids_in(std::string_view text);
/// The letter that `ps` would show, or 'X' if there is no such process.
[[nodiscard]] char state_of(pid_t pid);
/// Waits a while for the process to be in one of these states.
[[nodiscard]] bool reaches(pid_t pid, std::string_view states);
[[nodiscard]] inline bool dies(pid_t pid) { return reaches(pid, "XZ"); }

/// The job exited with this status, and its standard error is one message of the launcher's with this text.
[[nodiscard]] testing::AssertionResult failed_with(const Outcome& outcome, int status, std::string_view text);
/// It exited with 0, wrote these lines in any order, and nothing to standard error.
[[nodiscard]] testing::AssertionResult printed(const Outcome& outcome, Words lines);

/// A new folder, removed with this object.
class Scratch {
 public:
  Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  [[nodiscard]] const std::string& path() const { return path_; }
  /// Makes the folders above it too, and returns its path.
  std::string write(const std::string& name, std::string_view contents, bool executable = false) const;

 private:
  std::string path_;
};

}  // namespace weft::test
