// The errands by which a client finds its launcher and meets strangers. None carries an engine's traffic.

#include <fmt/core.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/function_ref.hpp"
#include "fabric/port.hpp"
#include "fabric/proxy/caller.hpp"
#include "fabric/side_door.hpp"

namespace weft::fabric::proxy {
namespace {

Failure cut_short() { return fail(Errc::bad_frame, "the request is cut short"); }

// Sleeps until the poller has work, and does it. False once the caller has gone.
bool turn(Poller& poller, const Caller& caller) {
  if (!caller.await(poller.fd()) || is_readable(caller.call.fd())) return false;
  poller.dispatch();
  return true;
}

Result<> while_caller_waits(const Caller& caller) {
  const bool has_gone = is_readable(caller.call.fd()) || is_readable(caller.process.get());
  return has_gone ? fail(Errc::cancelled, "the caller has given up") : Result<>();
}

// Relays the answer to the question that `ask` puts.
Result<> inquire(const Caller& caller, FunctionRef<std::unique_ptr<Knock>(Poller&, const OnCard&)> ask) {
  Result<Poller> poller = Poller::open();
  if (!poller) return Failure(poller.error());
  bool is_answered = false;
  const std::unique_ptr<Knock> question = ask(*poller, [&](const Result<Blob>& answer) {
    caller.call.answer(answer);
    is_answered = true;
  });
  while (!is_answered && turn(*poller, caller)) {
  }
  return {};
}

bool is_ip(const net::Endpoint& endpoint) noexcept { return endpoint.version == 4 || endpoint.version == 6; }

// One direction between two stream sockets.
struct Flow {
  [[nodiscard]] pollfd wait() const noexcept {
    return has_ended ? pollfd{-1} : unsent.empty() ? pollfd{from, POLLIN} : pollfd{to, POLLOUT};
  }

  void advance() noexcept {
    const bool reads = unsent.empty();
    const ssize_t count = reads ? ::recv(from, buffer.data(), buffer.size(), MSG_DONTWAIT)
                                : ::send(to, unsent.data(), unsent.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (count > 0) {
      unsent = reads ? Bytes(buffer).first(count) : unsent.subspan(count);
    } else if (count == 0 || !would_block()) {
      has_ended = true;
      ::shutdown(to, SHUT_WR);
    }
  }

  int from;
  int to;
  Blob buffer = Blob(64 * kib);
  Bytes unsent;
  bool has_ended = false;
};

// Answers with a socket that leads to `far`, which has proved a port's secret, and to nowhere else.
Result<> pass_through(const Caller& caller, const Fd& far) {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends.data()) != 0)
    return fail_errno("making a pair of sockets");
  const Fd near(ends[0]);
  caller.call.answer(Blob(), Fd(ends[1]).get());
  std::array flows{Flow{near.get(), far.get()}, Flow{far.get(), near.get()}};
  while (!flows[0].has_ended || !flows[1].has_ended) {
    std::array set{flows[0].wait(), flows[1].wait(), pollfd{caller.stopping, POLLIN},
                   pollfd{caller.process.get(), POLLIN}};
    ::poll(set.data(), set.size(), -1);
    // What a caller has written before its death is still passed on, if the far end takes it.
    if (set[2].revents != 0 || (set[3].revents != 0 && set[0].revents == 0)) break;
    if (set[0].revents != 0) flows[0].advance();
    if (set[1].revents != 0) flows[1].advance();
  }
  return {};
}

}  // namespace

// The launcher judges the rank by the credentials of its first message, so it need not trust us.
Result<> serve_launcher(const Caller& caller, WireReader& request) {
  const std::string name = request.get_text();
  if (!name.starts_with("weft-job-"))
    return fail(Errc::invalid, fmt::format("'{}' is not the name of a job", name));
  const Result<Fd> socket = connect_unix(name);
  if (!socket) return Failure(socket.error());
  return credentials_of_peer(socket->get()).and_then([&](const Credentials& launcher) -> Result<> {
    if (launcher.user != caller.identity.user) return fail(Errc::denied, "the job is another user's");
    if (launcher.user != ::geteuid() && ::geteuid() != 0)
      return fail(Errc::denied, "a launcher takes calls only from a proxy of its own user's, or of root's");
    caller.call.answer(Blob(), socket->get());
    return {};
  });
}

Result<> serve_knock(const Caller& caller, WireReader& request) {
  const Result<Url> url = Url::parse(request.get_text());
  const UserKey key{request.get<Key>(), request.get_text()};
  const auto limit = request.get<Duration>();
  if (!request.ok()) return cut_short();
  if (!url) return Failure(url.error());
  return inquire(caller, [&](Poller& poller, const OnCard& relay) {
    return Knock::start(poller, *url, key, limit, [relay](const Result<Address>& answer) {
      relay(answer.map([](const Address& address) { return WireWriter().put_raw(address.bytes()).take(); }));
    });
  });
}

Result<> serve_inquiry(const Caller& caller, WireReader& request) {
  const auto door = request.get<net::Endpoint>();
  const auto key = request.get<Key>();
  const auto limit = request.get<Duration>();
  if (!request.ok() || !is_ip(door)) return cut_short();
  return inquire(caller, [&](Poller& poller, const OnCard& relay) {
    return ask_for_card("", poller, door, key, limit, relay);
  });
}

//     the address and the ports   ->
//                                 <-  the port
//     the key and the card        ->
Result<> serve_side_door(const Caller& caller, WireReader& request) {
  const auto address = request.get<net::Endpoint>();
  const auto wanted = request.get<net::PortRange>();
  if (!request.ok() || wanted.last < wanted.first || (wanted.first == 0 && wanted.last != 0))
    return cut_short();
  Result<Poller> poller = Poller::open();
  if (!poller) return Failure(poller.error());
  const Result<std::unique_ptr<SideDoor>> door = caller.may_listen_on(wanted.first).and_then([&] {
    return is_ip(address)
               ? SideDoor::take("", {address.ip, address.version, wanted.first})
               : SideDoor::take_everywhere("", wanted.first != 0 ? wanted : caller.options.settings.ports);
  });
  if (!door) return Failure(door.error());
  caller.call.answer(WireWriter().put((*door)->port).take());

  const Result<Blob> terms = caller.hear_next();
  if (!terms) return {};
  WireReader in(*terms);
  const auto key = in.get<Key>();
  Blob card = in.get_blob();
  if (!in.ok()) return cut_short();
  if (Result<> opened = (*door)->open(*poller, key, std::move(card)); !opened) return opened;
  caller.call.answer(Blob());
  while (turn(*poller, caller)) {
  }
  return {};
}

Result<> serve_interfaces(const Caller& caller) {
  const net::Interfaces interfaces = net::own_interfaces();
  caller.call.answer(WireWriter().put_sized(std::as_bytes(std::span(interfaces))).take());
  return {};
}

Result<> serve_open_port(const Caller& caller) {
  const Result<std::unique_ptr<Port>> port = Port::open(caller.options.settings.ports);
  if (!port) return Failure(port.error());
  caller.call.answer(WireWriter().put_text((*port)->name()).take());
  while (caller.hear_next()) {
    const Result<> met =
        (*port)->accept([&] { return while_caller_waits(caller); }).and_then([&](const Fd& far) {
          return pass_through(caller, far);
        });
    if (!met) return met;
  }
  return {};
}

Result<> serve_call_port(const Caller& caller, WireReader& request) {
  return fabric::call_port(request.get_text(), [&] { return while_caller_waits(caller); })
      .and_then([&](const Fd& far) { return pass_through(caller, far); });
}

}  // namespace weft::fabric::proxy
