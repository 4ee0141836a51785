#include <fmt/format.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <thread>

#include "base/net/interfaces.hpp"
#include "bootstrap/job.hpp"
#include "bootstrap/lines/gate.hpp"
#include "bootstrap/lines/line.hpp"
#include "cli/doctor/checks.hpp"

// Hosts call one another as agents call a launcher, and send one small message and one of many full packets.
namespace weft::cli {
namespace {

using enum Finding::Grade;
using namespace bootstrap;

/// Each host tries so many of those after it, round the ring.
constexpr int most_peers = 16;
constexpr std::size_t bulk_size = 256 * kib;

struct Card {
  std::string name;
  std::vector<net::Endpoint> endpoints;

  static auto fields(auto& self) { return std::tie(self.name, self.endpoints); }
};

int mtu_of(int socket) {
  int mtu = 0;
  socklen_t size = sizeof mtu;
  if (::getsockopt(socket, IPPROTO_IP, IP_MTU, &mtu, &size) != 0)
    ::getsockopt(socket, IPPROTO_IPV6, IPV6_MTU, &mtu, &size);
  return mtu;
}

/// Answers each caller's message with our MTU towards it, and the message's size.
class Echo {
 public:
  Echo(Poller& poller, Duration patience, Fd socket)
      : mtu_(mtu_of(socket.get())),
        line_(
            poller, patience,
            [this](const Message& message) { line_.tell(Topic::answer, mtu_, message.body->size()); },
            [] {}) {
    line_.attach(std::move(socket));
  }

 private:
  int mtu_;
  Line line_;
};

class Probe {
 public:
  Probe(Poller& poller, const Place& place, Duration patience, const Key& key, Card card)
      : card_(std::move(card)),
        line_(
            poller, patience, [this](const Message& message) { hear(message); }, [] {}),
        caller_(poller, key, place.rank, card_.endpoints, patience,
                [this](Fd socket) { begin(std::move(socket)); }) {
    caller_.try_again();
  }

  void on_tick() {
    if (!way_) caller_.try_again();
  }
  [[nodiscard]] bool is_done() const noexcept { return has_carried_bulk_; }
  [[nodiscard]] const std::string& name() const noexcept { return card_.name; }
  [[nodiscard]] int mtu() const noexcept { return our_mtu_; }
  [[nodiscard]] std::optional<Finding> complaint() const;

 private:
  void begin(Fd socket) {
    way_ = net::far_end_of(socket.get()).value_or(net::Endpoint{});
    our_mtu_ = mtu_of(socket.get());
    line_.attach(std::move(socket));
    line_.tell(Topic::question);
  }

  void hear(const Message& message) {
    std::size_t size = 0;
    if (!message.read(their_mtu_, size)) return;
    has_carried_bulk_ = size >= bulk_size;
    if (!has_carried_bulk_) line_.tell(Topic::question, Blob(bulk_size));
  }

  Card card_;
  Line line_;
  Caller caller_;
  std::optional<net::Endpoint> way_;
  int our_mtu_ = 0;
  int their_mtu_ = 0;
  bool has_carried_bulk_ = false;
};

std::optional<Finding> Probe::complaint() const {
  if (!way_) {
    return Finding{problem, "reach",
                   fmt::format("no way leads to {} ({}). Check the routes, or set WEFT_PORTS to a range "
                               "that the firewalls let through",
                               name(), caller_.account())};
  }
  if (!has_carried_bulk_) {
    return Finding{problem, "mtu",
                   fmt::format("small packets reach {} at {}, but full ones of {} bytes do not. Lower this "
                               "host's MTU, or raise that of the switches in between",
                               name(), net::describe(*way_), our_mtu_)};
  }
  if (our_mtu_ == their_mtu_) return std::nullopt;
  return Finding{warning, "mtu",
                 fmt::format("{} here and {} on {}. Set the same on both, with `ip link set DEVICE mtu SIZE`",
                             our_mtu_, their_mtu_, name())};
}

Findings sum_up(const std::list<Probe>& probes) {
  Findings findings;
  std::vector<std::string> reached;
  std::vector<int> mtus;
  for (const Probe& probe : probes) {
    if (const std::optional<Finding> complaint = probe.complaint()) findings.push_back(*complaint);
    if (probe.is_done()) reached.push_back(probe.name());
    if (probe.is_done() && std::ranges::count(mtus, probe.mtu()) == 0) mtus.push_back(probe.mtu());
  }
  if (findings.empty())
    findings.push_back({ok, "mtu", fmt::format("{}, and full packets get through", fmt::join(mtus, ", "))});
  if (!reached.empty())
    findings.insert(findings.begin(), {ok, "reach", fmt::format("{}", fmt::join(reached, ", "))});
  return findings;
}

/// Each listens under a key of its own, so that one host cannot pass for another.
Key key_of(const Place& place, int rank) { return prove(place.key, bytes_of(rank)); }

void serve_until(Poller& poller, std::list<Probe>& probes, const std::function<bool()>& done) {
  for (Instant next_tick = real_clock().now() + Ticker::period; !done();) {
    pollfd events{.fd = poller.fd(), .events = POLLIN};
    ::poll(&events, 1, 10);
    poller.dispatch();
    if (real_clock().now() < next_tick) continue;
    next_tick = real_clock().now() + Ticker::period;
    for (Probe& probe : probes) probe.on_tick();
  }
}

}  // namespace

Result<Findings> check_network(const Settings& settings, const std::string& own_name) {
  const auto joined = join(environ);
  if (!joined) return Failure(joined.error());
  Job& job = **joined;
  const Place& place = job.place();
  Result<Poller> poller = Poller::open();
  if (!poller) return Failure(poller.error());

  const Duration patience = settings.host_timeout;
  std::list<Echo> echoes;
  Gate gate(*poller, key_of(place, place.rank), [&](const Knock& /*knock*/, Fd socket) {
    echoes.emplace_back(*poller, patience, std::move(socket));
  });
  const auto cards =
      gate.open(settings.ports, most_peers).and_then([&](const std::vector<net::Endpoint>& endpoints) {
        return job.exchange(pack(Card{own_name, endpoints}));
      });
  if (!cards) return Failure(cards.error());

  std::list<Probe> probes;
  for (int distance = 1; distance <= std::min(most_peers, place.size - 1); ++distance) {
    const int rank = (place.rank + distance) % place.size;
    if (Card card; unpack((*cards)[rank], card))
      probes.emplace_back(*poller, place, patience, key_of(place, rank), std::move(card));
  }
  const Instant deadline = real_clock().now() + (patience / 2);
  serve_until(*poller, probes,
              [&] { return std::ranges::all_of(probes, &Probe::is_done) || real_clock().now() > deadline; });
  Findings findings = sum_up(probes);

  // The others may still be calling us.
  std::atomic<bool> have_all_finished = false;
  std::thread meeting([&] {
    std::ignore = job.exchange({});
    have_all_finished = true;
  });
  serve_until(*poller, probes, [&] { return have_all_finished.load(); });
  meeting.join();
  job.leave();
  return findings;
}

}  // namespace weft::cli
