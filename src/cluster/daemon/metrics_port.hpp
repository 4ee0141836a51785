#pragma once

#include <functional>
#include <memory>
#include <string>
#include <tl/expected.hpp>

#include "base/pinned.hpp"

struct MHD_Daemon;

namespace weft::management {

/// Answers GET /metrics, on a thread of its own. It is built on the core's sockets, and so names neither
/// Result.
class MetricsPort : Pinned {
 public:
  explicit MetricsPort(std::function<std::string()> page) : page_(std::move(page)) {}
  ~MetricsPort();

  /// At HOST:PORT. Returns that with the real port, or the error's text.
  [[nodiscard]] tl::expected<std::string, std::string> open(const std::string& place);

 private:
  std::function<std::string()> page_;
  MHD_Daemon* daemon_ = nullptr;
};

}  // namespace weft::management
