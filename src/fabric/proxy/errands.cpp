#include "fabric/proxy/errands.hpp"

#include <fmt/core.h>
#include <sys/socket.h>

#include <algorithm>

#include "base/alarm.hpp"
#include "base/proxy_call.hpp"
#include "link/proxy/proxy_link.hpp"

namespace weft::fabric::proxy {
namespace {

using LinkResult = Result<std::unique_ptr<link::Link>>;

Failure cut_short() { return fail(Errc::bad_frame, "the proxy's answer is cut short"); }

// A link is opened in two rounds, since a door must have its URL before there is an engine.
//
//     wishes                       ->
//                                  <-  the proxy's abilities, the door's URL
//     engine, key, eager credit    ->
//                                  <-  capabilities, address, details, and the shared memory
//     with a door, the card        ->
struct Opening {
  static Result<Opening> start(const std::string& path, const Wishes& wishes) {
    Result<ProxyCall> call = ProxyCall::start(path, ProxyErrand::link, encode(wishes));
    if (!call) return Failure(call.error());
    const Result<Blob> answer = call->hear_answer();
    if (!answer) return Failure(answer.error());
    WireReader in(*answer);
    Opening opening{std::move(*call), path, decode_abilities(in), in.get_text()};
    if (!in.ok()) return cut_short();
    return opening;
  }

  LinkResult finish(const link::Context& context, std::function<Blob()> card) {
    Fd memory;
    const Result<Blob> answer =
        call.say(WireWriter().put(context.self).put(context.key).put(context.eager_credit).bytes())
            .and_then([&] { return call.hear_answer(ProxyCall::patience, &memory); });
    if (!answer) return Failure(answer.error());
    Result<Mapping> mapping = Mapping::of(memory);
    if (!mapping) return Failure(mapping.error());
    WireReader in(*answer);
    const Result<link::Capabilities> capabilities = link::decode_capabilities(in);
    if (!capabilities) return Failure(capabilities.error());
    Blob address = in.get_blob();
    std::string details = fmt::format("{}{}, for {}", path,
                                      abilities.follows_port_mtu ? "" : " (an older proxy)", in.get_text());
    // It becomes part of ours, which peers must be able to read.
    Address ours(context.self);
    ours.add("proxy", address);
    if (!in.ok() || !Address::parse(ours.bytes())) return cut_short();
    return link::make_proxy_link(context, {call.release(), std::move(*mapping), *capabilities,
                                           std::move(address), path, std::move(details), std::move(card)});
  }

  ProxyCall call;
  std::string path;
  Abilities abilities;
  std::string door;
};

// Whoever names a proxy counts on it, so its absence deserves the warning that `unreachable` would not get.
LinkResult counted_on(LinkResult link) {
  if (!link && link.error().code == Errc::unreachable) link.error().code = Errc::invalid;
  return link;
}

class ProxiedKnock final : public Knock, Watcher {
 public:
  ProxiedKnock(Poller& poller, OnCard on_answer) : poller_(poller), on_answer_(std::move(on_answer)) {}
  ~ProxiedKnock() override { leave_poller(); }

  void ask(const std::string& path, ProxyErrand errand, Bytes request, Duration limit) {
    alarm_.emplace(poller_, [this, path] {
      finish(fail(Errc::unreachable, fmt::format("the proxy at {} does not answer", path)));
    });
    const Result<> asked = ProxyCall::start(path, errand, request)
                               .and_then([&](ProxyCall call) {
                                 return poller_.watch(call_.emplace(std::move(call)).fd(), *this);
                               })
                               .and_then([&] { return alarm_->open(); });
    if (!asked) return finish(Failure(asked.error()));
    // The proxy keeps to the limit. This is for one that is stopped, and allows for a host with two
    // addresses.
    alarm_->ring_by(later(later(later(real_clock().now(), limit), limit), ProxyCall::patience));
  }

 private:
  void on_ready(int fd) override {
    if (is_readable(fd)) finish(call_->hear_answer());
  }

  void finish(Result<Blob> answer) {
    leave_poller();
    on_answer_(std::move(answer));
  }

  void leave_poller() noexcept {
    if (call_) poller_.forget(call_->fd());
    call_.reset();
    alarm_.reset();
  }

  Poller& poller_;
  OnCard on_answer_;
  std::optional<ProxyCall> call_;
  std::optional<Alarm> alarm_;
};

// The door is there for as long as the call.
class ProxiedDoor final : public SideDoor {
 public:
  ProxiedDoor(ProxyCall call, std::uint16_t taken) noexcept : SideDoor(taken), call_(std::move(call)) {}
  // The proxy hangs up once the port is free.
  ~ProxiedDoor() override {
    ::shutdown(call_.fd(), SHUT_WR);
    std::ignore = call_.hear();
  }

  Result<> open(Poller& /*poller*/, const Key& key, Blob card) override {
    return call_.say(WireWriter().put(key).put_sized(card).bytes())
        .and_then([&] { return call_.hear_answer(); })
        .map([](const Blob& /*nothing*/) {});
  }

 private:
  ProxyCall call_;
};

Result<Fd> await_socket(const ProxyCall& call, Patience patience) {
  while (!is_readable(call.fd())) {
    if (Result<> paused = pause_for(call.fd(), patience); !paused) return Failure(paused.error());
  }
  return call.hear_descriptor();
}

class ProxiedPort final : public Port {
 public:
  ProxiedPort(ProxyCall call, std::string name) : call_(std::move(call)), name_(std::move(name)) {}

  [[nodiscard]] const std::string& name() const noexcept override { return name_; }

  // A request that has outlasted our patience stands for the next call.
  Result<Fd> accept(Patience patience) override {
    const Result<> asked = std::exchange(has_asked_, true) ? Result<>() : call_.say(bytes_of('?'));
    Result<Fd> socket = asked.and_then([&] { return await_socket(call_, patience); });
    has_asked_ = !socket;
    return socket;
  }

 private:
  ProxyCall call_;
  std::string name_;
  bool has_asked_ = false;
};

}  // namespace

LinkMaker link_through(const std::string& path, const Wishes& wishes) {
  return {"proxy", [=](const link::Context& context) {
            if (path.empty())
              return LinkResult(fail(Errc::invalid, "WEFT_PROXY does not name a proxy's socket"));
            return counted_on(Opening::start(path, wishes).and_then([&](Opening opening) {
              return opening.finish(context, {});
            }));
          }};
}

Result<Url> open_door(const std::string& path, Wishes wishes, const Url& url, std::vector<LinkMaker>& links,
                      std::function<Bytes()> address) {
  wishes.door = url.text();
  Result<Opening> started = Opening::start(path, wishes);
  if (!started) return Failure(started.error());
  const auto opening = std::make_shared<Opening>(std::move(*started));
  const auto card = [address = std::move(address)] { return WireWriter().put_raw(address()).take(); };
  std::ranges::find(links, "proxy", &LinkMaker::name)->make = [=](const link::Context& context) {
    return counted_on(opening->finish(context, card));
  };
  return Url::parse(opening->door);
}

std::unique_ptr<Knock> knock(const std::string& path, Poller& poller, const Url& url, const UserKey& key,
                             Duration limit, Knock::OnAnswer on_answer) {
  auto made =
      std::make_unique<ProxiedKnock>(poller, [on_answer = std::move(on_answer)](const Result<Blob>& answer) {
        on_answer(answer.and_then(Address::parse));
      });
  made->ask(path, ProxyErrand::knock,
            WireWriter().put_text(url.text()).put(key.key).put_text(key.path).put(limit).bytes(), limit);
  return made;
}

Result<std::unique_ptr<SideDoor>> take_side_door(const std::string& path, const net::Endpoint& address,
                                                 net::PortRange ports) {
  return ProxyCall::start(path, ProxyErrand::side_door, WireWriter().put(address).put(ports).bytes())
      .and_then([](ProxyCall call) {
        return call.hear_answer().and_then([&](const Blob& answer) -> Result<std::unique_ptr<SideDoor>> {
          WireReader in(answer);
          const auto port = in.get<std::uint16_t>();
          if (!in.ok()) return cut_short();
          return std::make_unique<ProxiedDoor>(std::move(call), port);
        });
      });
}

std::unique_ptr<Knock> ask_for_card(const std::string& path, Poller& poller, const net::Endpoint& door,
                                    const Key& key, Duration limit, OnCard on_card) {
  auto made = std::make_unique<ProxiedKnock>(poller, std::move(on_card));
  made->ask(path, ProxyErrand::inquiry, WireWriter().put(door).put(key).put(limit).bytes(), limit);
  return made;
}

Result<net::Interfaces> host_interfaces(const std::string& path) {
  return ProxyCall::start(path, ProxyErrand::interfaces)
      .and_then([](const ProxyCall& call) { return call.hear_answer(); })
      .and_then([](const Blob& answer) -> Result<net::Interfaces> {
        WireReader in(answer);
        WireReader list(in.get_sized());
        net::Interfaces interfaces;
        while (!list.at_end()) interfaces.push_back(list.get<net::Interface>());
        if (!in.ok() || !list.ok()) return cut_short();
        return interfaces;
      });
}

Result<std::unique_ptr<Port>> open_port(const std::string& path) {
  return ProxyCall::start(path, ProxyErrand::open_port).and_then([](ProxyCall call) {
    return call.hear_answer().and_then([&](const Blob& answer) -> Result<std::unique_ptr<Port>> {
      WireReader in(answer);
      std::string name = in.get_text();
      if (!in.ok()) return cut_short();
      return std::make_unique<ProxiedPort>(std::move(call), std::move(name));
    });
  });
}

Result<Fd> call_port(const std::string& path, std::string_view name, Patience patience) {
  return ProxyCall::start(path, ProxyErrand::call_port, WireWriter().put_text(name).bytes())
      .and_then([&](const ProxyCall& call) { return await_socket(call, patience); });
}

// There is an answer for each client, and then an empty one.
Result<std::vector<ClientStatus>> status(const std::string& path) {
  const Result<ProxyCall> call = ProxyCall::start(path, ProxyErrand::status);
  if (!call) return Failure(call.error());
  for (std::vector<ClientStatus> clients;;) {
    const Result<Blob> answer = call->hear_answer();
    if (answer && answer->empty()) return clients;
    Result<ClientStatus> client = answer.and_then(decode_status);
    if (!client) return Failure(client.error());
    clients.push_back(std::move(*client));
  }
}

}  // namespace weft::fabric::proxy
