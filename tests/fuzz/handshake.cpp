// All that an engine reads before it has a connection: the handshake, addresses, the names of ports, URLs,
// and what a proxy and its client say first. Each record stands by itself, but for the handshake's.

#include "link/handshake.hpp"

#include <sys/socket.h>

#include "base/proxy_call.hpp"
#include "fabric/address.hpp"
#include "fabric/door.hpp"
#include "fabric/port.hpp"
#include "fabric/proxy/records.hpp"
#include "fuzz/harness/puppets.hpp"
#include "link/proxy/proxy_link.hpp"
#include "link/verbs/limits.hpp"

namespace weft::fuzz {
namespace {

using link::Handshake;

enum class Text : std::uint8_t {
  to_listener,
  to_dialler,
  hello_with_proof,  ///< To the dialler, from somebody who holds the key.
  address,
  port_name,
  port_swap,
  url,
  wishes,
  status,
  rdma_limits,
  proxy_answer,
  count
};

constexpr link::Capabilities abilities{1000, 2000, 3000, 4000, true, false, true, false, true, true};

struct Pair {
  Pair() { rewind_randomness(); }

  static inline Host host;
  Handshake dialler{host.context(link::EngineId{1}), abilities, link::EngineId{2}, Blob(8)};
  Handshake listener{host.context(link::EngineId{2}), abilities, std::nullopt};
};

void answer(Handshake& side, Bytes message) {
  if (side.is_complete() || side.was_turned_down() || !side.answer(message)) return;
  require(side.agreed() == negotiate(side.agreed(), abilities), "a peer can only lower the capabilities");
  require(side.agreed().max_frame >= link::smallest_max_frame, "the smallest frames always fit");
}

Blob with_proof(Bytes hello, const Handshake& dialler) {
  const Blob statement =
      WireWriter().put<std::uint8_t>(0).put_sized(dialler.opening()).put_sized(hello).take();
  return WireWriter().put_sized(hello).put(prove({}, statement)).take();
}

void read_address(Bytes bytes) {
  const Result<fabric::Address> address = fabric::Address::parse(bytes);
  for (const std::string_view name : {"shm", "tcp", "proxy"}) {
    touch(link::proxy::address_for(name, bytes));
    if (address) touch(address->for_link(name).value_or(Bytes()));
  }
}

Result<> no_patience() { return fail(Errc::cancelled, "nobody waits"); }

void swap_with(Bytes theirs) {
  const SocketPair sockets;
  pour(sockets.theirs, theirs);
  std::ignore = fabric::swap_over(sockets.ours.get(), Blob(4), [] { return no_patience(); });
}

void read_url(std::string_view text) {
  const Result<fabric::Url> url = fabric::Url::parse(text);
  if (!url) return;
  const Result<fabric::Url> again = fabric::Url::parse(url->text());
  require(again && again->host == url->host && again->port == url->port, "a URL survives being written");
}

void hear_proxy(Bytes answer) {
  SocketPair sockets;
  pour(sockets.theirs, answer);
  const auto heard = ProxyCall(std::move(sockets.ours)).hear_answer({});
  require(heard || heard.error().code != Errc::ok, "a failure has a cause");
}

void read(const Record& record, Pair& pair) {
  switch (WireReader in(record.bytes); record.as<Text>()) {
    case Text::to_listener:
      return answer(pair.listener, record.bytes);
    case Text::to_dialler:
      return answer(pair.dialler, record.bytes);
    case Text::hello_with_proof:
      return answer(pair.dialler, with_proof(record.bytes, pair.dialler));
    case Text::address:
      return read_address(record.bytes);
    case Text::port_name:
      return require(!fabric::call_port(record.text(), [] { return no_patience(); }), "no port is reached");
    case Text::port_swap:
      return swap_with(record.bytes);
    case Text::url:
      return read_url(record.text());
    case Text::wishes:
      if (const auto wishes = fabric::proxy::decode_wishes(in)) touch(encode(*wishes));
      return;
    case Text::status:
      if (const auto status = fabric::proxy::decode_status(record.bytes)) touch(encode(*status));
      return;
    case Text::rdma_limits:
      std::ignore = link::verbs::decode_limits(in);
      return;
    default:
      hear_proxy(record.bytes);
  }
}

}  // namespace

std::vector<Input> seeds() {
  rewind_randomness();
  Pair pair;
  const Blob greeting = pair.listener.answer(pair.dialler.opening()).value();
  const Blob proof = pair.dialler.answer(greeting).value();
  const Record verdict(Text::to_dialler, Handshake::verdict(true, Blob(16)));

  fabric::Address address(link::EngineId{1});
  address.add("shm", Blob(12));
  address.add("tcp", Blob(20));
  const SocketPair sockets;
  std::ignore = fabric::swap_over(sockets.ours.get(), Blob(40), [] { return no_patience(); });
  const link::verbs::Options verbs{.settings = {.devices = {{"mlx5_0", 1}}, .mtu = 1024}};
  WireWriter limits;
  encode(link::verbs::Limits{}, limits);
  return {
      {{Text::to_listener, pair.dialler.opening()}, {Text::to_listener, proof}},
      {{Text::to_dialler, greeting}, verdict},
      {{Text::hello_with_proof, pair.listener.opening()}, verdict},
      {{Text::address, address.bytes()}},
      {{Text::port_name, fabric::Port::open(std::nullopt).value()->name() + "@127.0.0.1:1@[::1]:1\n"}},
      {{Text::port_swap, drain(sockets.theirs)}},
      {{Text::url, fabric::Url{false, "node", 7000}.text()}, {Text::url, fabric::Url{true, "::1", 1}.text()}},
      {{Text::wishes, encode(fabric::proxy::Wishes{{"verbs", "tcp"}, verbs})}},
      {{Text::status, encode(fabric::proxy::ClientStatus{1, 2, "program", {{"tcp", 1, 2, 3}}, verbs})}},
      {{Text::rdma_limits, limits.bytes()}},
      {{Text::proxy_answer, encode_error({Errc::denied, "no"})}}};
}

void run(const Input& input) {
  Pair pair;
  for (const Record& record : input) read(record, pair);
}

}  // namespace weft::fuzz
