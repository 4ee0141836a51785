#include "link/tcp/line.hpp"

#include <algorithm>

namespace weft::link::tcp {

Line::Line(Office& office, EngineId remote, std::vector<net::Endpoint> endpoints)
    : office_(office),
      remote_(remote),
      id_(make_random<std::uint64_t>()),
      is_opener_(true),
      endpoints_(std::move(endpoints)) {
  search({});
}

Line::Line(Office& office, Greeter::Greeted greeted, const Errand& errand)
    : office_(office), remote_(greeted.remote), id_(errand.line), is_opener_(false), serial_(errand.serial) {
  net::Endpoint back = errand.listener;
  if (back.ip == decltype(back.ip){}) back = net::far_end_of(greeted.socket.get()).value_or(back);
  endpoints_.push_back({back.ip, back.version, errand.listener.port});
  open(std::move(greeted));
}

void Line::open(Greeter::Greeted greeted) {
  const int socket = greeted.socket.get();
  std::unique_ptr<TcpConnection> connection;
  try {
    connection = std::make_unique<TcpConnection>(office_.commons, static_cast<Keeper&>(*this), greeted.agreed,
                                                 std::move(greeted.socket));
  } catch (const std::bad_alloc&) {
    const Error cause{Errc::no_memory, "there is no memory left for a connection's buffers"};
    Owner& owner = office_.context.owner;
    return is_opener_ ? owner.on_dial_failed(remote_, cause) : owner.on_call_missed(cause);
  }
  if (Receiver* receiver = office_.greeter.introduce(greeted, socket, *connection)) {
    connection_ = std::move(connection);
    office_.on_opened(*connection_);
    connection_->open(*receiver);
  }
}

bool Line::is_watched() const { return office_.has_launcher && !office_.context.owner.key_of(remote_); }

void Line::search(Duration silent_for) {
  const Duration timeout = office_.commons.host_timeout;
  // A launcher's verdict reaches every rank and says more, so it gets the time to come first.
  Search::Plan plan{remote_, endpoints_, (is_watched() ? 2 * timeout : timeout) - silent_for};
  // Whatever has reset the connection may refuse new ones for a moment too. And a knock may be refused by a
  // router that hides the opener, whose own call is on its way.
  if (connection_)
    plan.longest_absence = is_watched() && !connection_->is_closing() ? timeout / 4 : timeout / 64;
  search_.emplace(office_.commons, office_.context, office_.capabilities, static_cast<Client&>(*this),
                  std::move(plan));
}

void Line::on_broken(bool was_silent) {
  search(was_silent ? office_.commons.socket_patience() : Duration::zero());
}

Blob Line::errand() {
  Errand errand{.line = id_, .serial = sockets_, .listener = office_.listener, .kind = Errand::Kind::knock};
  if (is_opener_) {
    errand.serial = ++serial_;
    errand.kind = connection_ ? Errand::Kind::resume : Errand::Kind::open;
    if (connection_) errand.heard = connection_->suspend();
  }
  return WireWriter().put(errand).take();
}

bool Line::is_meant_by(const Errand& errand, EngineId caller) const noexcept {
  return errand.line == id_ && caller == remote_ && is_opener_ == (errand.kind == Errand::Kind::knock) &&
         !has_ended();
}

void Line::answer(Greeter::Greeted greeted, const Errand& errand) {
  if (is_opener_) {
    Greeter::welcome(greeted);
    if (search_ || errand.serial < sockets_) return;
    connection_->suspend();
    search({});
  } else if (errand.serial > serial_) {
    serial_ = errand.serial;
    search_.reset();
    Greeter::welcome(greeted, bytes_of(Card{++sockets_, connection_->suspend()}));
    connection_->resume(std::move(greeted.socket), errand.heard);
  }
}

void Line::on_found(Greeter::Greeted greeted, const net::Endpoint& where) {
  search_.reset();
  if (!is_opener_) return knock_again_later();
  const auto found = std::ranges::find(endpoints_, where);
  std::rotate(endpoints_.begin(), found, found + 1);
  const auto card = WireReader(greeted.card).get<Card>();
  sockets_ = card.sockets;
  if (!connection_) {
    open(std::move(greeted));
    office_.commons.needs_sweeping |= has_ended();
  } else if (!has_ended()) {
    connection_->resume(std::move(greeted.socket), card.heard);
  }
}

void Line::on_not_found(Error cause) {
  search_.reset();
  if (!connection_) {
    office_.commons.needs_sweeping = true;
    office_.context.owner.on_dial_failed(remote_, std::move(cause));
  } else if (cause.code == Errc::denied && !is_opener_) {
    // An opener from another job need not have told us its key. But it is there.
    knock_again_later();
  } else if (cause.code == Errc::try_again) {
    connection_->end({Errc::peer_closed, "its end of the TCP connection has closed"});
  } else {
    connection_->end({is_watched() ? Errc::unreachable : Errc::peer_failed, std::move(cause.message)});
  }
}

// The opener may yet die before it has resumed.
void Line::knock_again_later() noexcept {
  until_next_knock_ = office_.commons.slow_tick();
  office_.commons.ticker.tick_within(until_next_knock_);
}

void Line::on_tick(Duration elapsed) {
  if (has_ended()) return;
  if (search_) return search_->on_tick(elapsed);
  if (connection_->is_suspended() && (until_next_knock_ -= elapsed) <= Duration::zero()) return search({});
  if (connection_->is_suspended() || connection_->check_on_host())
    office_.commons.ticker.tick_within(office_.commons.slow_tick());
}

}  // namespace weft::link::tcp
