#pragma once

#include <atomic>

#include "cluster/protocol.hpp"

namespace weft::management {

/// Posts to the JSON gateway of an etcd cluster, and stays with a member for as long as that answers. One
/// thread at a time.
class EtcdGateway {
 public:
  static constexpr std::size_t largest_reply = 128 << 20;

  struct Response {
    long status;
    std::string body;
  };

  /// Each member is HOST:PORT. Gateways share `turn`, so that only one of them has to find a member silent.
  EtcdGateway(std::vector<std::string> members, std::atomic<std::size_t>& turn, Duration timeout);

  /// It goes on to the next member only while nothing has been sent. The error is `unreachable` if that was
  /// so for all, and otherwise `timed_out`.
  [[nodiscard]] Result<Response> post(std::string_view path, const std::string& body);

 private:
  std::vector<std::string> members_;
  std::atomic<std::size_t>& turn_;
  Duration timeout_;
  std::unique_ptr<void, void (*)(void*)> curl_;
};

}  // namespace weft::management
