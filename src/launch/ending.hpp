#pragma once

#include <cstdint>
#include <string>

namespace weft::launch {

/// How a process ended.
struct Ending {
  enum class How : std::uint8_t { exited, killed, unknown };

  [[nodiscard]] static Ending from_wait_status(int status) noexcept;

  [[nodiscard]] bool is_success() const noexcept { return how == How::exited && number == 0; }
  [[nodiscard]] bool is_sound() const noexcept { return how <= How::unknown && number >= 0 && number <= 255; }
  /// As a shell would give it, and 1 if unknown.
  [[nodiscard]] int status() const noexcept;
  /// Such as "exited with status 3".
  [[nodiscard]] std::string describe() const;

  How how = How::unknown;
  int number = 0;  ///< The exit status or the signal.
};

/// Such as "signal 9 (SIGKILL)".
[[nodiscard]] std::string describe_signal(int number);

}  // namespace weft::launch
