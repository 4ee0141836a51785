#pragma once

#include "base/alarm.hpp"
#include "base/net/socket.hpp"
#include "link/greeter.hpp"

namespace weft::link::tcp {

/// Proves the key to whoever listens at an endpoint, and gets their card.
class Inquiry final : Owner, Greeter::Host, Pinned {
 public:
  /// `on_answer` is called once, by the poller, and may destroy the inquiry. The code is `denied` if they
  /// hold another key, and `try_again` if their host is silent or out of reach.
  Inquiry(Poller& poller, const Key& key, std::function<void(Result<Blob>)> on_answer);

  /// After an error there is no answer.
  [[nodiscard]] Result<> start(const net::Endpoint& endpoint, Duration limit);

 private:
  // No connection comes of an inquiry.
  Receiver* on_connection(EngineId /*remote*/, Connection& /*connection*/, bool /*we_dialled*/) override {
    return nullptr;
  }
  void on_dial_failed(EngineId /*remote*/, Error cause) override { answer(Failure(std::move(cause))); }
  void on_greeted(Greeter::Greeted greeted) override { answer(std::move(greeted.card)); }
  void on_greeting_failed(EngineId /*dialled*/, Error cause) override { answer(Failure(std::move(cause))); }

  void answer(Result<Blob> card);

  std::function<void(Result<Blob>)> on_answer_;
  Greeter greeter_;
  Alarm alarm_;
};

}  // namespace weft::link::tcp
