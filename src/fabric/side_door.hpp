#pragma once

#include "link/tcp/inquiry.hpp"

// For a face that opens and closes listening ports while its engine runs. No traffic goes through these.
namespace weft::fabric {

/// Gives a card, such as an engine's address, to each caller that proves the key. The poller drives it.
class SideDoor final : link::Owner, link::Greeter::Host, Pinned {
 public:
  SideDoor(Poller& poller, const Key& key, Blob card)
      : card_(std::move(card)), greeter_({*this, poller, link::Handshake::nobody, key}, {}, *this) {}
  ~SideDoor() override { greeter_.stop_listening(); }

  /// Takes a socket from net::listen_on(), with any callers that are waiting there.
  [[nodiscard]] Result<> open(Fd listener) { return greeter_.listen(std::move(listener)); }

 private:
  [[nodiscard]] Blob card() const override { return card_; }

  // It dials nobody, and whoever wants more than the card is hung up on.
  link::Receiver* on_connection(link::EngineId /*remote*/, link::Connection& /*connection*/,
                                bool /*we_dialled*/) override {
    return nullptr;
  }
  void on_dial_failed(link::EngineId /*remote*/, Error /*cause*/) override {}
  void on_greeted(link::Greeter::Greeted /*greeted*/) override {}
  void on_greeting_failed(link::EngineId /*dialled*/, Error /*cause*/) override {}

  Blob card_;
  link::Greeter greeter_;
};

/// Asks at one for its card.
using Inquiry = link::tcp::Inquiry;

}  // namespace weft::fabric
