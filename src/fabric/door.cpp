#include "fabric/door.hpp"

#include <fmt/core.h>
#include <strings.h>
#include <unistd.h>

#include "base/net/lookup.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "link/tcp/inquiry.hpp"
#include "link/tcp/tcp_link.hpp"

namespace weft::fabric {
namespace {

using net::Endpoint;

// An entry in an address, which says that the door that gave it out carries no traffic.
constexpr std::string_view side_door_mark = "aside";

void serve(link::TcpDoor door, Duration host_timeout, std::vector<LinkMaker>& links) {
  auto tcp = std::ranges::find(links, "tcp", &LinkMaker::name);
  door.carries_traffic &= tcp != links.end();
  if (tcp == links.end()) tcp = links.insert(tcp, {"tcp"});
  tcp->make = [host_timeout,
               kept = std::make_shared<link::TcpDoor>(std::move(door))](const link::Context& context) {
    return link::make_tcp_link_at(context, std::move(*kept), {.host_timeout = host_timeout});
  };
}

// The way that has just worked goes first, since the engine cannot know by which address others see it.
Result<Address> address_through(const Endpoint& door, Bytes card, bool may_use_tcp) {
  Result<Address> theirs = Address::parse(card);
  if (!theirs) return fail(Errc::unreachable, "the process there does not listen for strangers");
  if (theirs->for_link(side_door_mark)) return theirs;
  Address address(theirs->engine());
  if (!theirs->for_link("tcp").value_or(Bytes()).empty())
    address.add("tcp", may_use_tcp ? bytes_of(door) : Bytes());
  return Address::parse(
      WireWriter().put_raw(address.bytes()).put_raw(card.subspan(sizeof(link::EngineId))).bytes());
}

// Tries the host's IP addresses one after another.
class OpenKnock final : public Knock {
 public:
  OpenKnock(Poller& poller, Url url, UserKey key, Duration limit, OnAnswer on_answer)
      : poller_(poller),
        url_(std::move(url)),
        key_(std::move(key)),
        limit_(limit),
        on_answer_(std::move(on_answer)) {}

  void look_up() {
    if (const Result<Endpoint> number = net::parse_ip(url_.host))
      return on_looked_up(std::vector<Endpoint>{{number->ip, number->version, url_.port}});
    lookup_.emplace(poller_, [this](net::Lookup::Answer answer) { on_looked_up(std::move(answer)); });
    if (const Result<> started = lookup_->start(url_.host, url_.port); !started)
      on_looked_up(Failure(started.error()));
  }

 private:
  void on_looked_up(net::Lookup::Answer answer) {
    lookup_.reset();
    if (!answer) return on_answer_(Failure(answer.error()));
    untried_.assign(answer->rbegin(), answer->rend());
    ask_next();
  }

  void ask_next() {
    if (untried_.empty())
      return on_answer_(fail(verdict_, fmt::format("{} cannot be reached{}", url_.text(), failures_)));
    inquiry_.emplace(poller_, key_.key, [this](const Result<Blob>& card) { on_card(card); });
    if (const Result<> started = inquiry_->start(untried_.back(), limit_); !started)
      on_card(Failure(started.error()));
  }

  void on_card(const Result<Blob>& card) {
    inquiry_.reset();
    const Endpoint door = untried_.back();
    untried_.pop_back();
    Result<Address> address =
        card.and_then([&](const Blob& bytes) { return address_through(door, bytes, !url_.insists_on_rdma); });
    if (address) return on_answer_(std::move(address));
    if (address.error().code == Errc::denied) {
      return on_answer_(
          fail(Errc::denied, fmt::format("{} holds another key. Copy that process's key file to "
                                         "{}, or name the copy in WEFT_KEY_FILE",
                                         url_.text(), key_.path)));
    }
    if (address.error().code != Errc::try_again) verdict_ = Errc::unreachable;
    failures_ += fmt::format(" ({}: {})", net::describe(door), address.error().message);
    ask_next();
  }

  Poller& poller_;
  Url url_;
  UserKey key_;
  Duration limit_;
  OnAnswer on_answer_;
  std::optional<net::Lookup> lookup_;
  std::optional<link::tcp::Inquiry> inquiry_;
  std::vector<Endpoint> untried_;  // Best last.
  std::string failures_;
  Errc verdict_ = Errc::try_again;
};

}  // namespace

Result<Url> Url::parse(std::string_view text) {
  const auto has_scheme = [&](std::string_view scheme) {
    return ::strncasecmp(std::string(text).c_str(), std::string(scheme).c_str(), scheme.size()) == 0;
  };
  const bool is_rdma = has_scheme("rdma://");
  const std::string_view rest = is_rdma || has_scheme("tcp://") ? text.substr(text.find('/') + 2) : "";
  const std::string_view host = rest.substr(0, rest.rfind(':'));
  const auto port = to_number<std::uint16_t>(rest.substr(std::min(host.size() + 1, rest.size())));
  const bool is_bracketed = host.starts_with('[') && host.ends_with(']');
  const std::string name(is_bracketed ? host.substr(1, host.size() - 2) : host);
  if (!port || name.empty() || (!is_bracketed && name.find(':') != std::string::npos)) {
    return fail(
        Errc::invalid,
        fmt::format("'{}' is not an address such as tcp://host:7000, rdma://host:7000 or tcp://[::1]:7000",
                    text));
  }
  return Url{is_rdma, name, *port};
}

std::string Url::text() const {
  return fmt::format("{}://{}:{}", insists_on_rdma ? "rdma" : "tcp",
                     host.find(':') != std::string::npos ? "[" + host + "]" : host, port);
}

std::vector<LinkMaker> links_to_strangers(const Settings& settings) { return allowed_links(settings, false); }

Result<Url> open_door(Url url, std::vector<LinkMaker>& links, std::function<Bytes()> address,
                      Duration host_timeout) {
  const Result<std::vector<Endpoint>> endpoints = net::resolve(url.host, url.port);
  if (!endpoints) return Failure(endpoints.error());
  // Only the first: were it taken, callers would reach whoever has it, and never us at the next.
  Endpoint endpoint = endpoints->front();
  Result<Fd> listener = net::listen_on(endpoint, true);
  if (!listener) return fail(Errc::system, listener.error().message);
  const auto card = [address = std::move(address)] { return WireWriter().put_raw(address()).take(); };
  serve({std::move(*listener), endpoint, card, !url.insists_on_rdma}, host_timeout, links);
  if (endpoint.ip == decltype(endpoint.ip){}) url.host = own_host_name();
  url.port = endpoint.port;
  return url;
}

Blob card_for_side_door(Address address) {
  address.add(side_door_mark, {});
  return WireWriter().put_raw(address.bytes()).take();
}

std::unique_ptr<Knock> Knock::start(Poller& poller, const Url& url, const UserKey& key, Duration limit,
                                    OnAnswer on_answer) {
  auto knock = std::make_unique<OpenKnock>(poller, url, key, limit, std::move(on_answer));
  knock->look_up();
  return knock;
}

}  // namespace weft::fabric
