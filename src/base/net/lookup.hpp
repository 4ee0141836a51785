#pragma once

#include <functional>
#include <memory>

#include "base/net/socket.hpp"
#include "base/pinned.hpp"
#include "base/poller.hpp"

namespace weft::net {

/// resolve() as an event of a poller. The C library can only block, so a thread of its own asks.
class Lookup final : Watcher, Pinned {
 public:
  using Answer = Result<std::vector<Endpoint>>;

  /// `on_answer` is called once, and may destroy the lookup.
  Lookup(Poller& poller, std::function<void(Answer)> on_answer)
      : poller_(poller), on_answer_(std::move(on_answer)) {}
  /// It does not wait for the name server.
  ~Lookup() override;

  [[nodiscard]] Result<> start(const std::string& host, std::uint16_t port);

 private:
  struct Question;

  void on_ready(int fd) override;

  Poller& poller_;
  std::function<void(Answer)> on_answer_;
  std::shared_ptr<Question> question_;
};

}  // namespace weft::net
