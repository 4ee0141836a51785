#include "link/tcp/tcp_link.hpp"

#include <fmt/core.h>

#include <map>

#include "base/net/socket.hpp"
#include "link/greeter.hpp"
#include "link/tcp/tcp_connection.hpp"

namespace weft::link {
namespace tcp {
namespace {

using net::Endpoint;

// Reading a socket is faster than asking epoll and then reading it, but only for a few sockets.
constexpr std::size_t most_read_directly = 2;

Capabilities capabilities_for(const Context& context) noexcept {
  return {.max_frame = TcpConnection::max_frame,
          .max_body = 1024 * mib,
          .eager_limit = 128 * kib,
          .eager_credit = context.eager_credit};
}

class TcpLink final : public Link, Greeter::Host {
 public:
  explicit TcpLink(const Context& context)
      : commons_{.poller = context.poller},
        context_(context),
        greeter_(context, capabilities_for(context), *this) {
    set_unused(true);
  }

  Result<> listen(const std::string& ip) {
    Result<Endpoint> endpoint = net::parse_ip(ip);
    if (!endpoint) return Failure(endpoint.error());
    return listen_on(*endpoint)
        .and_then([&](Fd listener) { return greeter_.listen(std::move(listener)); })
        .map([&] { endpoints_.put(*endpoint); });
  }

  Result<> heed_silence() {
    const auto look = [this] {
      bool is_needed = false;
      for (const auto& connection : connections_) is_needed |= connection->check_on_host();
      return is_needed;
    };
    return commons_.vigil.emplace(commons_.poller, look).open();
  }

  Result<> listen(TcpDoor door) {
    keep_probing(door.listener.get());  // What it accepts inherits that.
    card_ = std::move(door.card);
    carries_traffic_ = door.carries_traffic;
    if (carries_traffic_) endpoints_.put(door.endpoint);
    return greeter_.listen(std::move(door.listener));
  }

  [[nodiscard]] Blob card() const override { return card_ ? card_() : Blob(); }
  [[nodiscard]] std::string_view name() const noexcept override { return "tcp"; }
  [[nodiscard]] Capabilities capabilities() const noexcept override { return capabilities_for(context_); }
  [[nodiscard]] Blob address() const override { return WireWriter(endpoints_).take(); }
  [[nodiscard]] bool may_reach(Bytes address) const override {
    return carries_traffic_ && address.size() >= sizeof(Endpoint);
  }

  Result<> dial(EngineId remote, Bytes address) override {
    Attempt attempt;
    for (WireReader in(address); !in.at_end();) {
      if (const auto endpoint = in.get<Endpoint>(); in.ok()) attempt.endpoints.push_back(endpoint);
    }
    return try_next(remote, std::move(attempt));
  }

  bool poll() override {
    if (connections_.empty()) return false;
    bool active = settle();
    const bool direct = connections_.size() <= most_read_directly;
    // Leaving the poller costs two system calls for each sleep, so only a long spin does it.
    set_all_watched(!direct || ++polls_since_armed_ < 64);
    if (direct) {
      for (const auto& connection : connections_) active |= connection->receive();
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
    if (!std::exchange(commons_.has_ended_connections, false)) return;
    std::erase_if(commons_.unsettled, [](const auto* connection) { return connection->has_ended(); });
    std::erase_if(connections_, [](const auto& connection) { return connection->has_ended(); });
  }

  void arm(bool /*wants_room*/) noexcept override {
    polls_since_armed_ = 0;
    set_all_watched(true);
    for (TcpConnection* connection : commons_.unsettled) connection->watch_for_room();
  }

 private:
  struct Attempt {
    std::vector<Endpoint> endpoints;
    std::size_t tried = 0;
    Error failures{Errc::unreachable, ""};

    void note(const Error& cause) {
      if (failures.code == Errc::unreachable && cause.code != Errc::system) failures.code = cause.code;
      failures.message +=
          fmt::format("{}{}: {}", tried > 1 ? "; " : "", describe(endpoints[tried - 1]), cause.message);
    }
  };

  Result<> try_next(EngineId remote, Attempt attempt) {
    // After `try_again` we know that the peer is there, so its other addresses would only say the same.
    while (attempt.tried < attempt.endpoints.size() && attempt.failures.code != Errc::try_again) {
      const Result<> called = start_connecting(attempt.endpoints[attempt.tried++]).and_then([&](Fd socket) {
        if (commons_.vigil) keep_probing(socket.get());
        return greeter_.call(std::move(socket), remote);
      });
      if (called) {
        attempts_.emplace(remote, std::move(attempt));
        return {};
      }
      attempt.note(called.error());
    }
    return Failure(attempt.failures);
  }

  void on_greeting_failed(EngineId dialled, Error cause) override {
    Attempt attempt = std::move(attempts_.extract(dialled).mapped());
    attempt.note(cause);
    if (auto called = try_next(dialled, std::move(attempt)); !called) {
      context_.owner.on_dial_failed(dialled, called.error());
    }
  }

  void on_greeted(Greeter::Greeted greeted) override {
    if (!carries_traffic_) return;
    if (greeted.we_dialled) attempts_.extract(greeted.remote);
    const int socket = greeted.socket.get();
    auto connection = std::make_unique<TcpConnection>(commons_, greeted.agreed, std::move(greeted.socket));
    if (Receiver* receiver = greeter_.introduce(greeted, socket, *connection)) {
      set_unused(false);
      set_all_watched(true);
      connections_.emplace_back(std::move(connection))->open(*receiver);
    }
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
    for (const auto& connection : connections_) connection->set_watched(watched);
  }

  Commons commons_;
  std::vector<std::unique_ptr<TcpConnection>> connections_;
  std::uint64_t polls_since_armed_ = 0;
  bool all_watched_ = true;
  Context context_;
  Greeter greeter_;
  WireWriter endpoints_;
  std::function<Blob()> card_;
  bool carries_traffic_ = true;
  std::multimap<EngineId, Attempt> attempts_;
};

}  // namespace
}  // namespace tcp

Result<std::unique_ptr<Link>> make_tcp_link(const Context& context,
                                            const std::vector<std::string>& addresses) {
  auto link = std::make_unique<tcp::TcpLink>(context);
  std::string failures;
  for (const std::string& ip : addresses) {
    if (auto listening = link->listen(ip); !listening) failures += "; " + listening.error().message;
  }
  if (link->address().empty()) return fail(Errc::unreachable, "no address to listen on" + failures);
  return link;
}

Result<std::unique_ptr<Link>> make_tcp_link_to_strangers(const Context& context) {
  Result<std::unique_ptr<Link>> link = make_tcp_link(context);
  if (!link) return link;
  return static_cast<tcp::TcpLink&>(**link).heed_silence().map([&] { return std::move(*link); });
}

Result<std::unique_ptr<Link>> make_tcp_link_at(const Context& context, TcpDoor door) {
  auto link = std::make_unique<tcp::TcpLink>(context);
  if (auto heeding = link->heed_silence(); !heeding) return Failure(heeding.error());
  if (auto listening = link->listen(std::move(door)); !listening) return Failure(listening.error());
  return link;
}

}  // namespace weft::link
