#pragma once

#include <sys/types.h>

#include <chrono>
#include <iosfwd>
#include <string>
#include <string_view>
#include <vector>

#include "base/fd.hpp"

namespace weft::test {

struct Command {
  /// The program, found on PATH unless it has a slash, and its arguments.
  std::vector<std::string> words;
  /// NAME=VALUE sets a variable, and NAME alone removes it. The test's own WEFT_* are never passed on.
  std::vector<std::string> environment;
  std::string input;
  std::string directory;
  /// After this, the command's process group is killed.
  std::chrono::milliseconds limit = std::chrono::seconds(30);
};

struct Outcome {
  int status = -1;  ///< As a shell gives it: 128 + the signal if killed, 127 if it could not start.
  std::string out;
  std::string err;
  bool timed_out = false;
};

/// Prints all of it, for `EXPECT_EQ(outcome.status, 0) << outcome`.
std::ostream& operator<<(std::ostream& stream, const Outcome& outcome);

/// A command that a test acts on while it runs. It is killed when this object goes.
class Process {
 public:
  explicit Process(const Command& command);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  [[nodiscard]] pid_t pid() const { return pid_; }
  /// Reads until standard output holds `count` copies of `text`. False if it ended or time ran out first.
  [[nodiscard]] bool wait_for_output(std::string_view text, int count = 1);
  [[nodiscard]] const std::string& output_so_far() const { return outcome_.out; }
  /// Waits until the command has ended and its output has closed.
  Outcome finish();

 private:
  /// Moves some bytes. False once there are no more to move, or no more time.
  bool pump();

  pid_t pid_ = -1;
  Fd in_;
  Fd out_;
  Fd err_;
  std::string input_;
  std::chrono::steady_clock::time_point deadline_;
  Outcome outcome_;
};

[[nodiscard]] Outcome run(const Command& command);

/// A path in the build's installed layout, such as staged("bin/weft").
[[nodiscard]] std::string staged(std::string_view relative);

/// Without their line ends.
[[nodiscard]] std::vector<std::string> lines_of(std::string_view text);

/// Without the launcher's warnings of hosts that are slow to start, which the machine's load alone decides
/// when WEFT_HOST_TIMEOUT is short.
[[nodiscard]] Outcome ignoring_slow_starts(Outcome outcome);

}  // namespace weft::test
