// Makes a set of the host's links for one client, and serves as its agent.

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "fabric/door.hpp"
#include "fabric/proxy/caller.hpp"
#include "link/proxy/agent.hpp"

namespace weft::fabric::proxy {
namespace {

using link::proxy::Agent;
using Devices = std::vector<RdmaSettings::Device>;

// An empty list allows all.
Result<Devices> devices_in_both(const Devices& wanted, const Devices& allowed) {
  if (wanted.empty() || allowed.empty()) return wanted.empty() ? allowed : wanted;
  Devices both;
  for (const RdmaSettings::Device& one : wanted) {
    for (const RdmaSettings::Device& other : allowed) {
      if (one.name == other.name && (!one.port || !other.port || one.port == other.port))
        both.push_back({one.name, one.port ? one.port : other.port});
    }
  }
  if (both.empty()) return fail(Errc::invalid, "the proxy's WEFT_DEVICES allows none of the client's");
  return both;
}

Result<std::vector<LinkMaker>> links_for(const Wishes& wishes, const DaemonOptions& options) {
  const RdmaSettings& host = options.settings.rdma;
  Settings settings = options.settings;
  settings.host_timeout = wishes.host_timeout;
  settings.links = host_links_among(settings.links);
  std::erase_if(settings.links, [wanted = host_links_among(wishes.links)](const std::string& name) {
    return std::ranges::count(wanted, name) == 0;
  });
  if (settings.links.empty())
    return fail(Errc::invalid, "the proxy's WEFT_LINKS allows none of the client's");

  link::verbs::Options verbs = wishes.verbs;
  verbs.log = {settings.log};
  verbs.calls = options.calls;
  RdmaSettings& own = verbs.settings;
  own.mtu = mtu_for(own.mtu ? own.mtu : host.mtu, wishes.abilities, options.abilities);
  if (!own.partition_key) own.partition_key = host.partition_key;
  if (!own.gid_index) own.gid_index = host.gid_index;
  return devices_in_both(own.devices, host.devices).map([&](Devices devices) {
    own.devices = std::move(devices);
    return network_links(settings, wishes.has_launcher, verbs);
  });
}

std::string program_of(pid_t pid) {
  std::array<char, 64> name{};
  const Fd file(::open(fmt::format("/proc/{}/comm", pid).c_str(), O_RDONLY | O_CLOEXEC));
  const ssize_t size = ::read(file.get(), name.data(), name.size());
  std::string text(name.data(), std::max<ssize_t>(size - 1, 0));
  // The process has chosen it, and it goes to somebody else's terminal.
  std::ranges::replace_if(text, [](char letter) { return letter < ' ' || letter > '~'; }, '?');
  return text;
}

class LinkService : Pinned {
 public:
  explicit LinkService(Caller& caller)
      : caller_(caller),
        call_(caller.call),
        status_{caller.identity.pid, caller.identity.user, program_of(caller.identity.pid)} {}

  // The other side of this is errands.cpp's Opening.
  Result<> run(const Wishes& wishes) {
    Result<std::vector<LinkMaker>> makers = links_for(wishes, caller_.options);
    if (!makers) return Failure(makers.error());
    const Result<std::string> door = wishes.door.empty() ? std::string() : open_door_for(wishes, *makers);
    if (!door) return Failure(door.error());
    WireWriter answer;
    encode(caller_.options.abilities, answer);
    call_.answer(answer.put_text(*door).take());

    return call_.hear()
        .and_then([&](const Blob& identity) { return open_agent(WireReader(identity)); })
        .and_then([&] { return grant(*makers); })
        .and_then([&] { return door->empty() ? Result<Blob>() : caller_.hear_next(); })
        .and_then([&](Blob card) {
          card_ = std::move(card);
          return agent_->run([this] { publish(); });
        });
  }

 private:
  Result<std::string> open_door_for(const Wishes& wishes, std::vector<LinkMaker>& makers) {
    const Result<Url> url = Url::parse(wishes.door);
    if (!url) return Failure(url.error());
    return caller_.may_listen_on(url->port)
        .and_then([&] {
          return fabric::open_door(*url, makers, [this] { return Bytes(card_); }, wishes.host_timeout);
        })
        .map([](const Url& opened) { return opened.text(); });
  }

  Result<> open_agent(WireReader in) {
    const Agent::Identity identity{in.get<link::EngineId>(), in.get<Key>(), in.get<std::uint32_t>()};
    if (!in.ok()) return fail(Errc::bad_frame, "the client's identity is cut short");
    return Agent::open(identity, call_.fd(), caller_.process.get()).map([&](std::unique_ptr<Agent> agent) {
      agent_ = std::move(agent);
    });
  }

  Result<> grant(const std::vector<LinkMaker>& makers) {
    std::vector<std::string> details;
    std::vector<std::string> failures;
    for (const LinkMaker& maker : makers) {
      const Result<const link::Link*> link =
          agent_->add_link(maker.make, caller_.account.tallies.at(details.size()));
      if (!link) {
        failures.push_back(maker.name + ": " + link.error().message);
        if (link.error().code != Errc::unreachable)
          Log{caller_.options.settings.log}.warning(
              fmt::format("process {} goes without {}", status_.pid, failures.back()));
        continue;
      }
      if (maker.name == "verbs") verbs_ = *link;
      details.push_back(verbs_ == *link ? fmt::format("verbs ({})", details_of(**link)) : maker.name);
      status_.traffic.push_back({maker.name});
    }
    if (details.empty())
      return fail(Errc::invalid, fmt::format("the proxy has no link ({})", fmt::join(failures, "; ")));

    publish();
    WireWriter answer;
    link::encode(agent_->capabilities(), answer);
    answer.put_sized(agent_->address()).put_text(fmt::format("{}", fmt::join(details, " and ")));
    call_.answer(answer.take(), agent_->memory().get());
    return {};
  }

  // Again for each connection, since only making a queue pair tells the inline size.
  void publish() {
    if (verbs_ != nullptr) status_.verbs = link::verbs::options_in_effect(*verbs_);
    caller_.account.publish(status_);
  }

  Caller& caller_;
  const ProxyCall& call_;
  ClientStatus status_;
  Blob card_;
  std::unique_ptr<Agent> agent_;
  const link::Link* verbs_ = nullptr;
};

}  // namespace

void Account::publish(const ClientStatus& status) {
  const std::scoped_lock lock(mutex_);
  status_ = status;
}

std::optional<ClientStatus> Account::read() const {
  const std::scoped_lock lock(mutex_);
  std::optional<ClientStatus> status = status_;
  for (std::size_t index = 0; status && index < status->traffic.size(); ++index) {
    const link::proxy::Tally& tally = tallies.at(index);
    ClientStatus::Traffic& traffic = status->traffic[index];
    traffic = {traffic.link, tally.connections, tally.sent, tally.received};
  }
  return status;
}

Result<> serve_link(Caller& caller, WireReader& request) {
  return decode_wishes(request).and_then(
      [&](const Wishes& wishes) { return LinkService(caller).run(wishes); });
}

}  // namespace weft::fabric::proxy
