#include "fabric/port.hpp"

#include <fmt/format.h>
#include <poll.h>
#include <sys/socket.h>

#include <cerrno>
#include <deque>

#include "base/net/interfaces.hpp"
#include "base/net/keepalive.hpp"
#include "base/text.hpp"
#include "base/unix_socket.hpp"
#include "link/greeter.hpp"

namespace weft::fabric {
namespace {

using link::Greeter;

// A name is "weft:SECRET", and then "@IP:PORT" for each address on the network.
constexpr std::string_view scheme = "weft:";
constexpr std::size_t secret_digits = 32;
constexpr Duration silence_limit = std::chrono::seconds(15);

Key key_from(std::string_view secret) { return prove({}, std::as_bytes(std::span(secret))); }

// Anybody can list the sockets' names, so this one does not give the secret away.
std::string socket_name(const Key& key) {
  return fmt::format("weft/port/{:016x}", load<std::uint64_t>(prove(key, {}).data()));
}

Result<> pause(int fd, short events, Patience patience) {
  constexpr int milliseconds = 20;
  if (auto patient = patience(); !patient) return patient;
  pollfd request{.fd = fd, .events = events};
  ::poll(&request, 1, milliseconds);
  return {};
}

// Takes sockets through the handshake. It owns no link, so the owner's part is never called.
struct Lobby : link::Owner, Greeter::Host {
  static constexpr link::EngineId visitor{1};

  Lobby(Poller opened, const Key& key)
      : poller(std::move(opened)), greeter({*this, poller, visitor, key}, {}, *this) {}

  link::Receiver* on_connection(link::EngineId /*remote*/, link::Connection& /*connection*/,
                                bool /*we_dialled*/) override {
    return nullptr;
  }
  void on_dial_failed(link::EngineId /*remote*/, Error cause) override {
    failures.push_back(std::move(cause));
  }
  void on_greeting_failed(link::EngineId dialled, Error cause) override {
    on_dial_failed(dialled, std::move(cause));
  }
  void on_greeted(Greeter::Greeted one) override { greeted.push_back(std::move(one)); }

  Result<> turn(Patience patience) {
    return poller.dispatch() ? patience() : pause(poller.fd(), POLLIN, patience);
  }

  Poller poller;
  Greeter greeter;
  std::deque<Greeter::Greeted> greeted;
  std::vector<Error> failures;
};

class OpenPort final : public Port {
 public:
  OpenPort(Poller poller, const std::string& secret)
      : name_(std::string(scheme) + secret), key_(key_from(secret)), lobby_(std::move(poller), key_) {}

  ~OpenPort() override { lobby_.greeter.stop_listening(); }

  Result<> listen_on_host() {
    return listen_unix(socket_name(key_)).and_then([&](Fd fd) {
      return lobby_.greeter.listen(std::move(fd));
    });
  }

  // The name takes as many addresses as it has room for, the short ones first.
  Result<> listen_on_network(net::PortRange range) {
    Result<net::Listener> listener = net::listen_everywhere(range);
    if (!listener) return Failure(listener.error());
    net::keep_probing(listener->socket.get(), silence_limit);
    std::vector<net::Endpoint> endpoints = net::own_endpoints(listener->port);
    std::ranges::stable_sort(endpoints, {}, &net::Endpoint::version);
    for (const net::Endpoint& endpoint : endpoints) {
      const std::string place = net::describe(endpoint);
      const bool is_loopback = place.starts_with("127.") || place.starts_with("[::1]");
      if (!is_loopback && name_.size() + 1 + place.size() <= longest_name) name_ += "@" + place;
    }
    return lobby_.greeter.listen(std::move(listener->socket));
  }

  [[nodiscard]] const std::string& name() const noexcept override { return name_; }

  Result<Fd> accept(Patience patience) override {
    while (lobby_.greeted.empty()) {
      if (auto turned = lobby_.turn(patience); !turned) return Failure(turned.error());
    }
    Greeter::Greeted caller = std::move(lobby_.greeted.front());
    lobby_.greeted.pop_front();
    Greeter::welcome(caller);
    return std::move(caller.socket);
  }

 private:
  std::string name_;
  Key key_;
  Lobby lobby_;
};

struct Whereabouts {
  Key key;
  std::vector<net::Endpoint> endpoints;
};

std::optional<net::Endpoint> parse_endpoint(std::string_view text) {
  const std::size_t colon = text.rfind(':');
  if (colon == std::string_view::npos) return std::nullopt;
  const auto port = to_number<std::uint16_t>(text.substr(colon + 1));
  std::string ip(text.substr(0, colon));
  if (ip.starts_with('[') && ip.ends_with(']')) ip = ip.substr(1, ip.size() - 2);
  Result<net::Endpoint> endpoint = net::parse_ip(ip);
  if (!endpoint || !port) return std::nullopt;
  endpoint->port = *port;
  return *endpoint;
}

std::optional<Whereabouts> parse_name(std::string_view name) {
  // Programs pass a name through files and terminals, and seldom strip the line's end.
  const auto parts = split(name.substr(0, name.find_last_not_of(" \r\n") + 1), '@');
  if (!parts[0].starts_with(scheme) || parts[0].size() != scheme.size() + secret_digits) return std::nullopt;
  Whereabouts whereabouts{key_from(parts[0].substr(scheme.size()))};
  for (const std::string_view part : std::span(parts).subspan(1)) {
    const std::optional<net::Endpoint> endpoint = parse_endpoint(part);
    if (!endpoint) return std::nullopt;
    whereabouts.endpoints.push_back(*endpoint);
  }
  return whereabouts;
}

// On the port's own host there is one way, and elsewhere nobody knows which will work. So all are tried at
// once.
Result<std::size_t> start_calls(const Whereabouts& port, Lobby& lobby, Patience patience) {
  const auto call = [&](Result<Fd> socket) {
    const Result<> called = std::move(socket).and_then(
        [&](Fd fd) { return lobby.greeter.call(std::move(fd), link::Handshake::nobody); });
    if (!called) lobby.failures.push_back(called.error());
  };
  Result<Fd> local = connect_unix(socket_name(port.key));
  for (; !local && local.error().code == Errc::try_again; local = connect_unix(socket_name(port.key))) {
    if (auto paused = pause(-1, 0, patience); !paused) return Failure(paused.error());
  }
  if (local || port.endpoints.empty()) {
    call(std::move(local));
    return 1;
  }
  for (const net::Endpoint& endpoint : port.endpoints) {
    Result<Fd> socket = net::start_connecting(endpoint);
    if (socket) net::keep_probing(socket->get(), silence_limit);
    call(std::move(socket));
  }
  return port.endpoints.size();
}

// What starts each message of swap_over().
struct Preface {
  static constexpr std::uint64_t weft_magic = 0x3170'6177'7374'6657;  // "Wftswap1"
  static constexpr std::uint64_t longest = 1024 * mib;

  std::uint64_t magic = weft_magic;
  std::uint64_t size = 0;
};

Result<std::size_t> size_after(const Preface& preface) {
  if (preface.magic != Preface::weft_magic) return fail(Errc::bad_frame, "the other end does not speak Weft");
  if (preface.size <= Preface::longest) return preface.size;
  return fail(Errc::bad_frame,
              fmt::format("the other end announces {} bytes, and the limit is 1 GiB", preface.size));
}

Result<std::size_t> bytes_moved(ssize_t count) {
  if (count > 0) return count;
  if (count < 0 && would_block()) return 0;
  if (count == 0 || errno == EPIPE || errno == ECONNRESET)
    return fail(Errc::peer_failed, "the other side has hung up");
  return fail_errno("using the socket");
}

}  // namespace

Result<std::unique_ptr<Port>> Port::open(std::optional<net::PortRange> on_network) {
  Result<Poller> poller = Poller::open();
  if (!poller) return Failure(poller.error());
  const auto secret = make_random<std::array<std::uint64_t, 2>>();
  auto port =
      std::make_unique<OpenPort>(std::move(*poller), fmt::format("{:016x}{:016x}", secret[0], secret[1]));
  if (auto listening = port->listen_on_host(); !listening) return Failure(listening.error());
  const Result<> listening = on_network ? port->listen_on_network(*on_network) : Result<>();
  if (!listening) return Failure(listening.error());
  return port;
}

Result<Fd> call_port(std::string_view name, Patience patience) {
  const std::optional<Whereabouts> port = parse_name(name);
  if (!port) return fail(Errc::invalid, "it is not the name of a Weft port");
  Result<Poller> poller = Poller::open();
  if (!poller) return Failure(poller.error());
  Lobby lobby(std::move(*poller), port->key);
  const Result<std::size_t> calls = start_calls(*port, lobby, patience);
  if (!calls) return Failure(calls.error());

  while (lobby.greeted.empty() && lobby.failures.size() < *calls) {
    if (auto turned = lobby.turn(patience); !turned) return Failure(turned.error());
  }
  if (!lobby.greeted.empty()) return std::move(lobby.greeted.front().socket);
  return fail(Errc::unreachable,
              fmt::format("the port is closed, or out of reach ({})", lobby.failures.back().message));
}

Result<> pause_for(int socket, Patience patience) { return pause(socket, POLLIN, patience); }

// Both directions move at once, since neither message need fit the socket's buffers.
Result<Blob> swap_over(int socket, Bytes ours, Patience patience) {
  const Blob outgoing = WireWriter().put(Preface{.size = ours.size()}).put_raw(ours).take();
  Bytes unsent = outgoing;
  Blob incoming(sizeof(Preface));
  std::size_t expected = sizeof(Preface);
  for (std::size_t received = 0; !unsent.empty() || received < expected;) {
    // Memory grows with what has come, not with what the preface promises.
    if (received == incoming.size()) incoming.resize(std::min(expected, received + 64 * kib));
    const std::size_t missing = incoming.size() - received;
    const Result<std::size_t> sent =
        unsent.empty()
            ? 0
            : bytes_moved(::send(socket, unsent.data(), unsent.size(), MSG_DONTWAIT | MSG_NOSIGNAL));
    if (!sent) return Failure(sent.error());
    const Result<std::size_t> read =
        missing == 0 ? 0 : bytes_moved(::recv(socket, &incoming[received], missing, MSG_DONTWAIT));
    if (!read) return Failure(read.error());
    unsent = unsent.subspan(*sent);
    received += *read;

    if (*read != 0 && received == sizeof(Preface)) {
      const Result<std::size_t> size = size_after(load<Preface>(incoming.data()));
      if (!size) return Failure(size.error());
      expected += *size;
    } else if (*sent == 0 && *read == 0) {
      const auto events = static_cast<short>((unsent.empty() ? 0 : POLLOUT) | (missing == 0 ? 0 : POLLIN));
      if (auto paused = pause(socket, events, patience); !paused) return Failure(paused.error());
    }
  }
  return Blob(incoming.begin() + sizeof(Preface), incoming.end());
}

}  // namespace weft::fabric
