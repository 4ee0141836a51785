#include "dat/switchboard.hpp"

#include "dat/connection.hpp"
#include "dat/service_point.hpp"

namespace weft::dat {

// A message that could not go at once. It holds its peer, and owns itself.
struct Switchboard::Letter {
  void on_sent() {
    const std::unique_ptr<Letter> self(this);
    switchboard.release_peer(send.peer);
  }

  Switchboard& switchboard;
  Blob data;
  Reporting<fabric::Send, Letter> send;
};

Switchboard::Switchboard(Station& station) : station_(station) {
  lobby_.pattern = anything_in(lobby_context);
  lobby_.data = {request_.data(), request_.size()};
  lobby_.report_to<&Switchboard::on_request>(*this);
  const Entry entry = station.engine.enter();
  lobby_.depends_on = joining::add_proxy_as_peer(station.engine);
  station.engine.post(lobby_);
}

void Switchboard::close() {
  is_closed_ = true;
  station_.engine.cancel(lobby_);
}

std::int32_t Switchboard::enrol(Connection& connection) {
  do {
    last_number_ = last_number_ % INT32_MAX + 1;
  } while (!connections_.try_emplace(last_number_, &connection).second);
  return last_number_;
}

fabric::PeerId Switchboard::hold_peer(const fabric::Address& address) {
  const fabric::PeerId peer = station_.engine.add_peer(address);
  ++holds_[peer];
  return peer;
}

void Switchboard::release_peer(fabric::PeerId peer) {
  if (--holds_[peer] != 0) return;
  holds_.erase(peer);
  station_.engine.forget(peer);
}

void Switchboard::strike_off(const Connection& connection) {
  connections_.erase(connection.number());
  if (connection.peer() != fabric::no_peer) release_peer(connection.peer());
}

Connection* Switchboard::find(std::int32_t number) const noexcept {
  const auto found = connections_.find(number);
  return found != connections_.end() ? found->second : nullptr;
}

void Switchboard::send(fabric::PeerId peer, const fabric::Envelope& envelope, Bytes data) {
  fabric::Engine& engine = station_.engine;
  if (engine.try_send(peer, envelope, fabric::Buffer::of(data.data(), data.size()), fabric::Delivery::now))
    return;
  auto* letter = new Letter{*this, {data.begin(), data.end()}};
  letter->send.envelope = envelope;
  letter->send.data = {letter->data.data(), letter->data.size()};
  letter->send.peer = peer;
  letter->send.report_to<&Letter::on_sent>(*letter);
  ++holds_[peer];
  engine.post(letter->send, fabric::Delivery::now);
  engine.flush();
}

void Switchboard::on_request() {
  if (is_closed_) return;
  if (station_.engine.ended_among(lobby_.depends_on) != fabric::no_peer) return on_proxy_ended();
  if (lobby_.outcome == Errc::ok) put_through(WireReader(Bytes(request_).first(lobby_.message.size)));
  station_.engine.post(lobby_);
}

// Each connection hears of it from its own peer.
void Switchboard::on_proxy_ended() {
  station_.is_cut_off = true;
  station_.log.warning("the uDAPL adapter is cut off: " +
                       station_.engine.failure_of(lobby_.depends_on).message);
  for (const auto& [qualifier, point] : service_points) point->give_up();
}

void Switchboard::put_through(WireReader in) {
  const auto version = in.get<std::uint32_t>();
  const auto qualifier = in.get<DAT_CONN_QUAL>();
  const auto far = in.get<Terminal>();
  const Result<fabric::Address> caller = fabric::Address::parse(in.get_sized());
  const auto host = in.get<net::Endpoint>();
  Blob private_data = in.get_blob();
  if (!in.ok() || version < wire_version || !caller || far.number <= 0 || far.number > INT32_MAX ||
      private_data.size() > most_private_data)
    return;

  auto connection = std::make_shared<Connection>(station_);
  connection->far_host = HostAddress(host);
  connection->far_qualifier = far.number;
  connection->private_data = std::move(private_data);
  connection->ring(*caller, far);
  const auto point = service_points.find(qualifier);
  if (point == service_points.end() || !point->second->offer(connection))
    connection->turn_down(Signal::nobody);
}

}  // namespace weft::dat
