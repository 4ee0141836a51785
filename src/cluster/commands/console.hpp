#pragma once

#include "cluster/protocol.hpp"

// A command's dealings with its surroundings.
namespace weft::management {

/// To standard output, at once.
[[nodiscard]] Result<> say(std::string_view text);
/// Shows any error, and returns the status to exit with.
[[nodiscard]] int status_of(const Result<>& outcome);

/// "-" is standard input.
[[nodiscard]] Result<std::string> read_file(const std::string& path, std::size_t limit);
/// Readers find the old text or the new, also after a crash.
[[nodiscard]] Result<> replace_file(const std::string& path, std::string_view text);

/// Keeps SIGINT and SIGTERM for await_stop_signal(), and makes a write that fails give an error and no
/// signal. Call it before you start a thread.
void hold_stop_signals();
/// False if none has come in that time.
[[nodiscard]] bool await_stop_signal(Duration limit);

}  // namespace weft::management
