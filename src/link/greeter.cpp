#include "link/greeter.hpp"

#include <sys/socket.h>

#include <algorithm>
#include <cerrno>

namespace weft::link {
namespace {

// Callers that never speak cost this many descriptors at most. A true peer that is pushed out dials again.
constexpr std::size_t most_strangers = 256;

using Length = std::uint16_t;

Failure socket_failure() {
  if (errno == ECONNRESET || errno == EPIPE)
    return fail(Errc::try_again, "the peer hung up in the handshake");
  if (errno == ENOMEM || errno == ENOBUFS) return fail_errno("connecting");
  // Only a refusal says that nobody is there. A way that is down or silent may come back.
  const Errc code = errno == ECONNREFUSED ? Errc::unreachable : Errc::try_again;
  return fail(code, fail_errno("connecting").value().message);
}

// A fresh socket takes a message this short whole, or not at all.
bool say(int socket, Bytes message) {
  const Blob framed = WireWriter().put(static_cast<Length>(message.size())).put_raw(message).take();
  return ::send(socket, framed.data(), framed.size(), MSG_NOSIGNAL) == std::ssize(framed);
}

// If it is lost, the dialler must not take what follows for it. The connection notices the broken socket.
Result<> give_verdict(int socket, Bytes verdict) {
  if (say(socket, verdict)) return {};
  const Failure failure = socket_failure();
  ::shutdown(socket, SHUT_RDWR);
  return failure;
}

void note_shortage(Owner& owner, const Result<>& outcome) {
  if (!outcome && outcome.error().code == Errc::no_memory) owner.on_call_missed(outcome.error());
}

// Whether `received` now holds a whole message. Never reads past it: what follows is the connection's.
Result<bool> hear(int socket, Blob& received) {
  for (;;) {
    const std::size_t have = received.size();
    const std::size_t need = sizeof(Length) + (have < sizeof(Length) ? 0 : load<Length>(received.data()));
    if (have == need) return true;
    if (need > Handshake::longest_message) return fail(Errc::bad_frame, "the other end does not speak Weft");
    received.resize(need);
    const ssize_t count = ::recv(socket, received.data() + have, need - have, 0);
    received.resize(have + std::max<ssize_t>(count, 0));
    if (count == 0) errno = ECONNRESET;
    if (count <= 0) return would_block() ? Result<bool>(false) : socket_failure();
  }
}

}  // namespace

Greeter::~Greeter() {
  for (const ListeningSocket& listener : listeners_) context_.poller.forget(listener.get());
  for (const Visit& visit : visits_) context_.poller.forget(visit.socket.get());
}

Result<> Greeter::listen(Fd listener) {
  return context_.poller.watch(listener.get(), *this).map([&] {
    listeners_.emplace_back(std::move(listener));
  });
}

void Greeter::stop_listening() noexcept {
  for (const ListeningSocket& listener : std::exchange(listeners_, {})) {
    context_.poller.forget(listener.get());
    ::shutdown(listener.get(), SHUT_RDWR);  // A forked child may hold it too.
  }
  send_away_idlers({}, {});
}

void Greeter::send_away_idlers(Duration elapsed, Duration patience) {
  for (auto next = visits_.begin(); next != visits_.end();) {
    const auto visit = next++;
    if (!visit->handshake.we_dialled() && (visit->waited += elapsed) >= patience) remove(visit);
  }
}

Result<> Greeter::call(Fd socket, EngineId remote, Bytes errand) {
  Visit visit{.socket = std::move(socket), .handshake = Handshake(context_, ours_, remote, errand)};
  if (auto watched = context_.poller.watch(visit.socket.get(), *this); !watched) return watched;
  visit.connecting = !say(visit.socket.get(), visit.handshake.opening());
  if (visit.connecting && !would_block()) {
    const Failure failure = socket_failure();
    context_.poller.forget(visit.socket.get());
    return failure;
  }
  if (visit.connecting) context_.poller.watch_writes(visit.socket.get(), true);
  visits_.push_back(std::move(visit));
  return {};
}

Receiver* Greeter::introduce(const Greeted& greeted, int socket, Connection& connection) const {
  Receiver* receiver = context_.owner.on_connection(greeted.remote, connection, greeted.we_dialled);
  if (!greeted.we_dialled)
    note_shortage(context_.owner, give_verdict(socket, Handshake::verdict(receiver != nullptr)));
  return receiver;
}

void Greeter::welcome(const Greeted& greeted, Bytes card) {
  if (!greeted.we_dialled) std::ignore = give_verdict(greeted.socket.get(), Handshake::verdict(true, card));
}

void Greeter::turn_down(const Greeted& greeted) { say(greeted.socket.get(), Handshake::verdict(false)); }

void Greeter::refuse(const Greeted& greeted, std::string_view reason) {
  say(greeted.socket.get(), Handshake::refusal(reason));
}

void Greeter::on_ready(int fd) {
  for (ListeningSocket& listener : listeners_) {
    if (listener.get() == fd) return accept_from(listener);
  }
  const auto found = std::ranges::find(visits_, fd, [](const Visit& visit) { return visit.socket.get(); });
  if (found == visits_.end()) return;
  const Result<> outcome = advance(*found);
  if (outcome && !found->handshake.is_complete()) return;

  Visit visit = remove(found);
  const Handshake& handshake = visit.handshake;
  if (outcome && handshake.remote() == Handshake::nobody && !handshake.we_dialled()) {
    note_shortage(context_.owner, give_verdict(visit.socket.get(), Handshake::verdict(true, host_.card())));
  } else if (outcome) {
    host_.on_greeted({std::move(visit.socket), handshake.remote(), handshake.agreed(), handshake.we_dialled(),
                      handshake.card()});
  } else if (handshake.was_turned_down()) {
    host_.on_turned_down(handshake.remote(), outcome.error());
  } else if (handshake.we_dialled()) {
    host_.on_greeting_failed(handshake.remote(), outcome.error());
  } else {
    note_shortage(context_.owner, outcome);
  }
}

void Greeter::accept_from(ListeningSocket& listener) {
  Result<Fd> caller = listener.accept();
  if (!caller) return context_.owner.on_call_missed(caller.error());
  Fd socket = std::move(*caller);
  if (!socket) return;
  const Result<> taken = context_.poller.watch(socket.get(), *this);
  if (!taken) return context_.owner.on_call_missed(taken.error());
  if (++strangers_ > most_strangers)
    remove(
        std::ranges::find(visits_, false, [](const Visit& visit) { return visit.handshake.we_dialled(); }));
  const int fd = socket.get();
  visits_.push_back({.socket = std::move(socket), .handshake = Handshake(context_, ours_, std::nullopt)});
  on_ready(fd);  // The hello is usually there already.
}

Result<> Greeter::advance(Visit& visit) {
  const int socket = visit.socket.get();
  if (visit.connecting) {
    if (!say(socket, visit.handshake.opening())) return would_block() ? Result<>() : socket_failure();
    visit.connecting = false;
    context_.poller.watch_writes(socket, false);
  }
  const Result<bool> whole = hear(socket, visit.received);
  if (!whole) return Failure(whole.error());
  if (!*whole) return {};

  const Result<Blob> reply = visit.handshake.answer(Bytes(visit.received).subspan(sizeof(Length)));
  visit.received.clear();
  if (!reply) return Failure(reply.error());
  if (visit.handshake.awaits_verdict()) host_.on_proved();
  if (!reply->empty() && !say(socket, *reply)) return socket_failure();
  return {};
}

Greeter::Visit Greeter::remove(Visits::iterator visit) {
  context_.poller.forget(visit->socket.get());
  if (!visit->handshake.we_dialled()) --strangers_;
  Visit removed = std::move(*visit);
  visits_.erase(visit);
  return removed;
}

}  // namespace weft::link
