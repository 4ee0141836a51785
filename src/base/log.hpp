#pragma once

#include <cstdint>
#include <string_view>

namespace weft {

enum class LogLevel : std::uint8_t { error, warning, info };

/// Writes "weft: WHO: text" lines to standard error, each with one write so that ranks do not tear them.
struct Log {
  LogLevel level = LogLevel::warning;
  int rank = -1;  ///< Negative outside a job.

  void error(std::string_view text) const { write(LogLevel::error, text); }
  void warning(std::string_view text) const { write(LogLevel::warning, text); }
  void info(std::string_view text) const { write(LogLevel::info, text); }
  void write(LogLevel severity, std::string_view text) const;
};

}  // namespace weft
