#include "link/tcp/tcp_link.hpp"

#include <algorithm>
#include <list>

#include "base/net/interfaces.hpp"
#include "base/net/keepalive.hpp"
#include "link/tcp/line.hpp"

namespace weft::link {
namespace tcp {
namespace {

// Reading a socket is faster than asking epoll and then reading it, but only for a few sockets.
constexpr std::size_t most_read_directly = 2;

Capabilities capabilities_for(const Context& context) noexcept {
  // Acknowledgements for the other direction wait behind a body, so it should not take long.
  return {.max_frame = TcpConnection::max_frame,
          .max_body = std::min<std::uint32_t>(16 * mib, context.max_body),
          .eager_limit = 128 * kib,
          .eager_credit = context.eager_credit,
          .loose_bodies = true};
}

class TcpLink final : public Link, Greeter::Host {
 public:
  TcpLink(const Context& context, const TcpOptions& options)
      : ticker_(context.poller, [this](Duration elapsed) { on_tick(elapsed); }),
        commons_{.poller = context.poller, .ticker = ticker_, .host_timeout = options.host_timeout},
        context_(context),
        greeter_(context, capabilities_for(context), *this),
        office_{commons_,
                context_,
                capabilities_for(context),
                greeter_,
                {},
                options.has_launcher,
                [this](TcpConnection& connection) { on_opened(connection); }} {
    set_unused(true);
  }

  Result<> listen(TcpDoor door) {
    net::keep_probing(door.listener.get(), commons_.socket_patience());
    office_.listener = door.endpoint;
    card_ = std::move(door.card);
    carries_traffic_ = door.carries_traffic;
    return ticker_.open().and_then([&] { return greeter_.listen(std::move(door.listener)); });
  }

  void stop_listening() noexcept override { greeter_.stop_listening(); }

  [[nodiscard]] Blob card() const override { return card_ ? card_() : Blob(); }
  [[nodiscard]] std::string_view name() const noexcept override { return "tcp"; }
  [[nodiscard]] Capabilities capabilities() const noexcept override { return office_.capabilities; }

  [[nodiscard]] Blob address() const override {
    if (!carries_traffic_) return {};
    const net::Endpoint& listener = office_.listener;
    if (listener.ip != decltype(listener.ip){}) return WireWriter().put(listener).take();
    WireWriter out;
    for (const net::Endpoint& endpoint : net::own_endpoints(listener.port, interfaces_)) out.put(endpoint);
    return out.take();
  }
  [[nodiscard]] bool may_reach(Bytes address) const override {
    return carries_traffic_ && address.size() >= sizeof(net::Endpoint);
  }

  Result<> dial(EngineId remote, Bytes address) override {
    std::vector<net::Endpoint> endpoints(address.size() / sizeof(net::Endpoint));
    WireReader in(address);
    for (net::Endpoint& endpoint : endpoints) endpoint = in.get<net::Endpoint>();
    lines_.emplace_back(office_, remote, net::best_first(std::move(endpoints), interfaces_));
    return {};
  }

  bool poll() override {
    if (connections_.empty()) return false;
    bool active = settle();
    const bool direct = connections_.size() <= most_read_directly;
    // Leaving the poller costs two system calls for each sleep, so only a long spin does it.
    set_all_watched(!direct || ++polls_since_armed_ < 64);
    if (direct) {
      for (TcpConnection* connection : connections_) active |= connection->receive();
    } else {
      active |= commons_.poller.dispatch();
    }
    active |= settle();
    return active;
  }

  void flush() noexcept override {
    ++commons_.round;
    for (TcpConnection* connection : commons_.unsettled) connection->flush();
  }

  void attend(Instant /*now*/) override {
    if (greeter_.has_strangers()) ticker_.tick_within(commons_.slow_tick());
    if (!std::exchange(commons_.needs_sweeping, false)) return;
    std::erase_if(commons_.unsettled, std::mem_fn(&TcpConnection::has_ended));
    std::erase_if(connections_, std::mem_fn(&TcpConnection::has_ended));
    std::erase_if(lines_, std::mem_fn(&Line::has_ended));
  }

  void arm(bool /*wants_room*/) noexcept override {
    polls_since_armed_ = 0;
    set_all_watched(true);
    for (TcpConnection* connection : commons_.unsettled) connection->watch_for_room();
  }

 private:
  void on_greeted(Greeter::Greeted greeted) override {
    if (!carries_traffic_) return;
    const auto errand = WireReader(greeted.card).get<Errand>();
    const auto known = std::ranges::find_if(
        lines_, [&](const Line& line) { return line.is_meant_by(errand, greeted.remote); });
    if (known != lines_.end()) {
      known->answer(std::move(greeted), errand);
    } else if (errand.kind != Errand::Kind::open) {
      Greeter::turn_down(greeted);
    } else if (lines_.emplace_back(office_, std::move(greeted), errand).has_ended()) {
      commons_.needs_sweeping = true;
    }
  }
  // Each search makes its own calls.
  void on_greeting_failed(EngineId /*dialled*/, Error /*cause*/) override {}

  void on_opened(TcpConnection& connection) {
    set_unused(false);
    set_all_watched(true);
    connections_.push_back(&connection);
  }

  void on_tick(Duration elapsed) {
    greeter_.send_away_idlers(elapsed, commons_.host_timeout);
    if (greeter_.has_strangers()) ticker_.tick_within(commons_.slow_tick());
    // A callback may dial, and that line has not waited at all.
    auto line = lines_.begin();
    for (std::size_t left = lines_.size(); left != 0; --left) (line++)->on_tick(elapsed);
  }

  bool settle() {
    ++commons_.round;
    if (commons_.unsettled.empty()) return false;
    bool active = false;
    // By index, since a callback may add to the list.
    for (std::size_t next = 0; next < commons_.unsettled.size();)
      active |= commons_.unsettled[next++]->settle();
    std::erase_if(commons_.unsettled, [](auto* connection) { return connection->leave_unsettled(); });
    return active;
  }

  void set_all_watched(bool watched) noexcept {
    if (std::exchange(all_watched_, watched) == watched) return;
    for (TcpConnection* connection : connections_) connection->set_watched(watched);
  }

  Ticker ticker_;
  Commons commons_;
  std::vector<TcpConnection*> connections_;
  std::uint64_t polls_since_armed_ = 0;
  bool all_watched_ = true;
  Context context_;
  Greeter greeter_;
  Office office_;
  std::list<Line> lines_;
  net::Interfaces interfaces_ = net::own_interfaces();
  std::function<Blob()> card_;
  bool carries_traffic_ = true;
};

}  // namespace
}  // namespace tcp

Result<std::unique_ptr<Link>> make_tcp_link(const Context& context, const TcpOptions& options) {
  return net::listen_everywhere(options.ports).and_then([&](net::Listener listener) {
    return make_tcp_link_at(context, {std::move(listener.socket), {.port = listener.port}, {}, true},
                            options);
  });
}

Result<std::unique_ptr<Link>> make_tcp_link_at(const Context& context, TcpDoor door,
                                               const TcpOptions& options) {
  auto link = std::make_unique<tcp::TcpLink>(context, options);
  if (auto listening = link->listen(std::move(door)); !listening) return Failure(listening.error());
  return link;
}

}  // namespace weft::link
