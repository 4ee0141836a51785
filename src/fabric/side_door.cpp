#include "fabric/side_door.hpp"

#include "fabric/proxy/errands.hpp"
#include "link/tcp/inquiry.hpp"

namespace weft::fabric {
namespace {

class OwnDoor final : public SideDoor, link::Owner, link::Greeter::Host {
 public:
  OwnDoor(Fd listener, std::uint16_t taken) noexcept : SideDoor(taken), listener_(std::move(listener)) {}
  ~OwnDoor() override {
    if (greeter_) greeter_->stop_listening();
  }

  Result<> open(Poller& poller, const Key& key, Blob card) override {
    card_ = std::move(card);
    return greeter_
        .emplace(link::Context{*this, poller, link::Handshake::nobody, key}, link::Capabilities{},
                 static_cast<Host&>(*this))
        .listen(std::move(listener_));
  }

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

  Fd listener_;
  Blob card_;
  std::optional<link::Greeter> greeter_;
};

struct OwnInquiry final : Knock {
  OwnInquiry(Poller& poller, const Key& key, OnCard on_card) : inquiry(poller, key, std::move(on_card)) {}

  link::tcp::Inquiry inquiry;
};

}  // namespace

Result<std::unique_ptr<SideDoor>> SideDoor::take(const std::string& proxy, const net::Endpoint& where) {
  if (!proxy.empty()) return proxy::take_side_door(proxy, where, {where.port, where.port});
  net::Endpoint taken = where;
  return net::listen_on(taken, true).map([&](Fd listener) -> std::unique_ptr<SideDoor> {
    return std::make_unique<OwnDoor>(std::move(listener), taken.port);
  });
}

Result<std::unique_ptr<SideDoor>> SideDoor::take_everywhere(const std::string& proxy, net::PortRange ports) {
  if (!proxy.empty()) return proxy::take_side_door(proxy, {}, ports);
  return net::listen_everywhere(ports).map([](net::Listener listener) -> std::unique_ptr<SideDoor> {
    return std::make_unique<OwnDoor>(std::move(listener.socket), listener.port);
  });
}

std::unique_ptr<Knock> ask_for_card(const std::string& proxy, Poller& poller, const net::Endpoint& door,
                                    const Key& key, Duration limit, OnCard on_card) {
  if (!proxy.empty()) return proxy::ask_for_card(proxy, poller, door, key, limit, std::move(on_card));
  auto own = std::make_unique<OwnInquiry>(poller, key, on_card);
  const Result<> started = own->inquiry.start(door, limit);
  if (started) return own;
  on_card(Failure(started.error()));
  return nullptr;
}

Result<net::Interfaces> host_interfaces(const std::string& proxy) {
  return proxy.empty() ? net::own_interfaces() : proxy::host_interfaces(proxy);
}

}  // namespace weft::fabric
