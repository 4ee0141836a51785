#pragma once

#include <deque>
#include <thread>
#include <weft/rpc.hpp>

#include "api/user.hpp"

namespace weft::test {

using namespace std::chrono_literals;

inline constexpr rpc::Method<std::string, std::string> echo{"echo"};
/// Answered only when the test does it.
inline constexpr rpc::Method<int, int> hold{"hold"};
inline const rpc::CallOptions patiently{.timeout = 50s};

/// The tests' time limit ends it.
template <class Condition>
void await(const Condition& holds) {
  while (!holds()) std::this_thread::sleep_for(1ms);
}

class Service {
 public:
  explicit Service(const rpc::Options& options = {}, const std::string& at = free_port)
      : server(rpc::Server::listen(at, options).value()) {
    server.serve(echo, [](std::string text) { return text; }).value();
    const auto keep = [this](int /*number*/, rpc::Deferred<int> call) {
      const std::scoped_lock lock(mutex_);
      held_.push_back(std::move(call));
    };
    server.serve(hold, keep).value();
    server.start().value();
  }
  ~Service() { server.stop(0s); }

  rpc::Deferred<int> next_held() {
    await([&] { return held() != 0; });
    const std::scoped_lock lock(mutex_);
    rpc::Deferred<int> call = std::move(held_.front());
    held_.pop_front();
    return call;
  }

  std::size_t held() {
    const std::scoped_lock lock(mutex_);
    return held_.size();
  }

  rpc::Server server;
  const std::string address = server.address();

 private:
  std::mutex mutex_;
  std::deque<rpc::Deferred<int>> held_;
};

}  // namespace weft::test
