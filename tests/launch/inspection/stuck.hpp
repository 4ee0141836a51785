#pragma once

#include "launch/hosts/on_hosts.hpp"

namespace weft::test {

inline const std::string stuck = built("../programs/stuck_standard");

/// A report's text with single spaces, wherever its lines were broken.
[[nodiscard]] inline std::string flattened(std::string text) {
  std::ranges::replace(text, '\n', ' ');
  text.erase(
      std::ranges::unique(text, [](char left, char right) { return left == ' ' && right == ' '; }).begin(),
      text.end());
  return text;
}

/// The same command with its standard error on its output, where a test can wait for it.
[[nodiscard]] inline Command merged(Command command) {
  command.words.insert(command.words.begin(), {"sh", "-c", "exec \"$@\" 2>&1", "sh"});
  return command;
}

[[nodiscard]] inline Command weft_command(const Words& words) {
  Command command{.words = {staged("bin/weft")}};
  command.words.insert(command.words.end(), words.begin(), words.end());
  return command;
}

}  // namespace weft::test
