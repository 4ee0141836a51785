#pragma once

#include "cluster/protocol.hpp"

namespace weft::management {

/// Posts to the JSON gateway of an etcd cluster, and stays with a member for as long as that answers. One
/// thread at a time.
class EtcdGateway {
 public:
  struct Response {
    long status;
    std::string body;
  };

  /// Each member is HOST:PORT.
  EtcdGateway(std::vector<std::string> members, Duration timeout);

  /// It goes on to the next member only while nothing has been sent. The error is `unreachable` if that was
  /// so for all, and otherwise `timed_out`.
  [[nodiscard]] Result<Response> post(std::string_view path, const std::string& body);

 private:
  std::vector<std::string> members_;
  std::size_t turn_ = 0;
  Duration timeout_;
  std::unique_ptr<void, void (*)(void*)> curl_;
};

}  // namespace weft::management
