#include "fabric/door.hpp"

#include <fmt/core.h>
#include <strings.h>
#include <unistd.h>

#include <climits>

#include "base/text.hpp"
#include "link/tcp/inquiry.hpp"
#include "link/tcp/tcp_link.hpp"

namespace weft::fabric {
namespace {

using net::Endpoint;

struct Site {
  std::string host;  // As in the URL, with any brackets.
  std::vector<Endpoint> endpoints;
};

Result<Site> find_site(std::string_view url) {
  constexpr std::string_view scheme = "tcp://";
  const bool has_scheme = ::strncasecmp(std::string(url).c_str(), "tcp://", scheme.size()) == 0;
  const std::string_view rest = has_scheme ? url.substr(scheme.size()) : "";
  const std::string_view host = rest.substr(0, rest.rfind(':'));
  const auto port = to_number<std::uint16_t>(rest.substr(std::min(host.size() + 1, rest.size())));
  const bool is_bracketed = host.starts_with('[') && host.ends_with(']');
  const std::string name(is_bracketed ? host.substr(1, host.size() - 2) : host);
  if (!port || name.empty() || (!is_bracketed && name.find(':') != std::string::npos)) {
    return fail(Errc::invalid,
                fmt::format("'{}' is not an address such as tcp://host:7000 or tcp://[::1]:7000", url));
  }
  return net::resolve(name, *port).map([&](std::vector<Endpoint> endpoints) {
    return Site{std::string(host), std::move(endpoints)};
  });
}

std::string host_name() {
  std::array<char, HOST_NAME_MAX + 1> name{};
  ::gethostname(name.data(), name.size() - 1);
  return name.data();
}

void serve(link::TcpDoor door, Duration host_timeout, std::vector<LinkMaker>& links) {
  auto tcp = std::ranges::find(links, "tcp", &LinkMaker::name);
  door.carries_traffic = tcp != links.end();
  if (!door.carries_traffic) tcp = links.insert(tcp, {"tcp"});
  tcp->make = [host_timeout,
               kept = std::make_shared<link::TcpDoor>(std::move(door))](const link::Context& context) {
    return link::make_tcp_link_at(context, std::move(*kept), {.host_timeout = host_timeout});
  };
}

// The way that has just worked goes first, since the engine cannot know by which address others see it.
Result<Address> address_through(const Endpoint& door, Bytes card) {
  const Result<Address> theirs = Address::parse(card);
  if (!theirs) return fail(Errc::unreachable, "the process there does not listen for strangers");
  Address address(theirs->engine());
  if (!theirs->for_link("tcp").value_or(Bytes()).empty()) address.add("tcp", bytes_of(door));
  return Address::parse(
      WireWriter().put_raw(address.bytes()).put_raw(card.subspan(sizeof(link::EngineId))).bytes());
}

}  // namespace

std::vector<LinkMaker> links_to_strangers(const Settings& settings) { return allowed_links(settings, false); }

Result<std::string> open_door(std::string_view url, std::vector<LinkMaker>& links,
                              std::function<Bytes()> address, Duration host_timeout) {
  const Result<Site> site = find_site(url);
  if (!site) return Failure(site.error());
  // Only the first: were it taken, callers would reach whoever has it, and never us at the next.
  Endpoint endpoint = site->endpoints.front();
  Result<Fd> listener = net::listen_on(endpoint, true);
  if (!listener) return fail(Errc::system, listener.error().message);
  const auto card = [address = std::move(address)] { return WireWriter().put_raw(address()).take(); };
  serve({std::move(*listener), endpoint, card}, host_timeout, links);
  const bool is_everywhere = endpoint.ip == decltype(endpoint.ip){};
  return fmt::format("tcp://{}:{}", is_everywhere ? host_name() : site->host, endpoint.port);
}

Result<Address> ask_at_door(std::string_view url, const UserKey& key, Duration limit) {
  const Result<Site> site = find_site(url);
  if (!site) return Failure(site.error());
  std::string failures;
  for (const Endpoint& endpoint : site->endpoints) {
    Result<Address> address = link::tcp::inquire(endpoint, key.key, limit).and_then([&](const Blob& card) {
      return address_through(endpoint, card);
    });
    if (address) return address;
    if (address.error().code == Errc::denied) {
      return fail(Errc::denied,
                  fmt::format("{} holds another key. Copy that process's key file to {}, or name "
                              "the copy in WEFT_KEY_FILE",
                              url, key.path));
    }
    failures += fmt::format(" ({}: {})", net::describe(endpoint), address.error().message);
  }
  return fail(Errc::unreachable, fmt::format("{} cannot be reached{}", url, failures));
}

}  // namespace weft::fabric
