#include "bootstrap/lines/gate.hpp"

#include <fmt/core.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>

#include "base/net/interfaces.hpp"
#include "base/net/keepalive.hpp"

namespace weft::bootstrap {
namespace {

constexpr std::uint32_t magic = 0x4C666557;  // "WefL"
/// Beyond the expected callers. The oldest gives way, and if that was one of them, it calls again.
constexpr std::size_t most_strangers = 128;
/// The kernel would repeat an unanswered call ever more rarely.
constexpr Duration time_to_connect = std::chrono::seconds(1);
/// A process that was killed refuses calls. So does, for a moment, a firewall that resets connections.
constexpr Duration longest_refusal = std::chrono::seconds(2);

enum class Role : std::uint8_t { gate, caller };

struct Reply {
  Nonce nonce;
  Proof proof;
};

Blob statement(Role prover, const Knock& knock, const Nonce& nonce) { return pack(prover, knock, nonce); }

/// Reads towards `size` bytes, and returns whether they are all there.
Result<bool> read_up_to(const Fd& socket, Blob& received, std::size_t size) {
  const std::size_t had = received.size();
  received.resize(size);
  const ssize_t count = ::recv(socket.get(), received.data() + had, size - had, 0);
  if (count < 0 && !would_block()) return fail(Errc::system, std::generic_category().message(errno));
  if (count == 0) return fail(Errc::peer_closed, "something else answered");
  received.resize(had + std::max<ssize_t>(count, 0));
  return received.size() == size;
}

/// A new connection always has room for these few bytes.
bool send_whole(const Fd& socket, Bytes bytes) {
  return ::send(socket.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL) == std::ssize(bytes);
}

}  // namespace

Gate::~Gate() {
  while (!visits_.empty()) send_away(visits_.begin());
  if (listener_) poller_.forget(listener_.get());
}

Result<std::vector<net::Endpoint>> Gate::open(net::PortRange ports, std::size_t callers) {
  most_visits_ = callers + most_strangers;
  return net::listen_everywhere(ports).and_then([&](net::Listener listener) {
    listener_ = ListeningSocket(std::move(listener.socket));
    return poller_.watch(listener_.get(), *this).map([&] { return net::own_endpoints(listener.port); });
  });
}

void Gate::on_tick(Duration patience) {
  for (Visit& visit : visits_) visit.age += Ticker::period;
  while (!visits_.empty() && visits_.front().age > patience) send_away(visits_.begin());
}

void Gate::on_ready(int fd) {
  if (fd == listener_.get()) return accept_callers();
  const auto visit = std::ranges::find(visits_, fd, [](const Visit& one) { return one.socket.get(); });
  if (visit != visits_.end() && !advance(*visit)) send_away(visit);
}

// A few at a time, so that a flood cannot push a caller out before it has had its turn.
void Gate::accept_callers() {
  const auto make_room = [&] {
    if (!visits_.empty()) send_away(visits_.begin());
  };
  for (int accepted = 0; accepted < 16; ++accepted) {
    Fd socket = listener_.accept(make_room).value_or(Fd());
    if (!socket) return;
    if (visits_.size() >= most_visits_) make_room();
    if (poller_.watch(socket.get(), *this)) visits_.push_back({.socket = std::move(socket)});
  }
}

bool Gate::advance(Visit& visit) {
  const Result<bool> whole =
      read_up_to(visit.socket, visit.received, visit.knock ? sizeof(Proof) : sizeof(Knock));
  if (!whole || !*whole) return whole.has_value();
  const Blob received = std::exchange(visit.received, {});
  if (!visit.knock) {
    const Knock& knock = visit.knock.emplace(load<Knock>(received.data()));
    visit.nonce = make_random<Nonce>();
    return knock.magic == magic &&
           send_whole(visit.socket,
                      bytes_of(Reply{visit.nonce, prove(key_, statement(Role::gate, knock, visit.nonce))}));
  }
  if (verify(key_, statement(Role::caller, *visit.knock, visit.nonce), load<Proof>(received.data()))) {
    poller_.forget(visit.socket.get());
    admit_(*visit.knock, std::move(visit.socket));
  }
  return false;
}

void Gate::send_away(Visits::iterator visit) {
  if (visit->socket) {
    poller_.forget(visit->socket.get());
    reset_connection(visit->socket);
  }
  visits_.erase(visit);
}

Caller::Caller(Poller& poller, const Key& key, int number, const std::vector<net::Endpoint>& endpoints,
               Duration patience, std::function<void(Fd socket)> on_through)
    : poller_(poller), key_(key), number_(number), patience_(patience), on_through_(std::move(on_through)) {
  for (const net::Endpoint& endpoint : net::best_first(endpoints))
    attempts_.push_back({.endpoint = endpoint});
}

void Caller::try_again() {
  if (attempts_.empty()) return;
  if (!std::exchange(is_calling_, true)) return dial(attempts_.front());
  const bool is_refused = has_been_through_ ? attempts_.front().was_refused
                                            : std::ranges::all_of(attempts_, &Attempt::was_refused);
  refused_for_ = is_refused ? refused_for_ + Ticker::period : Duration::zero();
  for (Attempt& attempt : attempts_) {
    attempt.age += Ticker::period;
    if (!attempt.knock && attempt.age > time_to_connect) close(attempt);
    if (!attempt.socket) dial(attempt);
  }
}

void Caller::tend(Line& line) {
  line.on_tick();
  if (line.is_attached()) return;
  if (has_been_through_ && is_put_on_hold()) line.note_sign_of_life();
  try_again();
}

bool Caller::has_lost(const Line& line) const noexcept {
  return line.has_run_out() || refused_for_ >= longest_refusal;
}

// Once we know where the gate is, the other addresses say nothing of it.
bool Caller::is_put_on_hold() const {
  if (has_been_through_) return is_on_hold(attempts_.front());
  return std::ranges::any_of(attempts_, [&](const Attempt& attempt) { return is_on_hold(attempt); });
}

bool Caller::is_on_hold(const Attempt& attempt) const {
  return attempt.knock && !net::is_silent(attempt.socket.get(), Line::probing_time(patience_));
}

std::string Caller::account() const {
  std::string text;
  for (const Attempt& attempt : attempts_)
    text +=
        fmt::format("{}{}: {}", text.empty() ? "" : "; ", net::describe(attempt.endpoint), attempt.failure);
  return text;
}

void Caller::dial(Attempt& attempt) {
  attempt.age = {};
  attempt.was_refused = false;
  const Result<> dialled = net::start_connecting(attempt.endpoint).and_then([&](Fd socket) {
    return poller_.watch(socket.get(), *this).map([&] { attempt.socket = std::move(socket); });
  });
  if (!dialled) {
    attempt.failure = dialled.error().message;
    return;
  }
  net::keep_probing(attempt.socket.get(), Line::probing_time(patience_));
  poller_.watch_writes(attempt.socket.get(), true);
}

void Caller::on_ready(int fd) {
  const auto attempt = std::ranges::find(attempts_, fd, [](const Attempt& one) { return one.socket.get(); });
  if (attempt == attempts_.end()) return;
  const Result<bool> through = advance(*attempt);
  if (!through) {
    attempt->failure = through.error().message;
    return close(*attempt);
  }
  if (!*through) return;

  poller_.forget(fd);
  Fd socket = std::move(attempt->socket);
  std::rotate(attempts_.begin(), attempt, attempt + 1);
  stop();
  has_been_through_ = true;
  on_through_(std::move(socket));
}

Result<bool> Caller::advance(Attempt& attempt) {
  if (!attempt.knock) {
    const Knock knock{magic, number_, identity_, make_random<Nonce>()};
    if (send_whole(attempt.socket, bytes_of(knock))) {
      attempt.knock = knock;
      poller_.watch_writes(attempt.socket.get(), false);
    } else if (!would_block()) {
      attempt.was_refused = errno == ECONNREFUSED;
      return fail(Errc::system, std::generic_category().message(errno));
    }
    return false;
  }
  Result<bool> whole = read_up_to(attempt.socket, attempt.received, sizeof(Reply));
  if (!whole || !*whole) return whole;
  const auto reply = load<Reply>(attempt.received.data());
  if (!verify(key_, statement(Role::gate, *attempt.knock, reply.nonce), reply.proof))
    return fail(Errc::denied, "something else answered");
  if (send_whole(attempt.socket, prove(key_, statement(Role::caller, *attempt.knock, reply.nonce))))
    return true;
  return fail(Errc::system, std::generic_category().message(errno));
}

void Caller::close(Attempt& attempt) {
  if (attempt.socket) poller_.forget(attempt.socket.get());
  attempt.socket.reset();
  attempt.knock.reset();
  attempt.received.clear();
}

void Caller::stop() {
  for (Attempt& attempt : attempts_) close(attempt);
  is_calling_ = false;
  refused_for_ = {};
}

}  // namespace weft::bootstrap
