#include "base/log.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <string>

namespace weft {

void Log::write(LogLevel severity, std::string_view text) const {
  if (severity > level) return;
  const std::string who = rank < 0 ? "" : fmt::format("rank {}: ", rank);
  const std::string line =
      fmt::format("weft: {}{}{}\n", who, severity == LogLevel::warning ? "warning: " : "", text);
  while (::write(STDERR_FILENO, line.data(), line.size()) < 0 && errno == EINTR) {
  }
}

}  // namespace weft
