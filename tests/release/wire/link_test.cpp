#include <gtest/gtest.h>
#include <sodium.h>
#include <sys/socket.h>

#include "fabric/address.hpp"
#include "link/handshake.hpp"
#include "link/rig.hpp"
#include "link/tcp/line.hpp"
#include "release/wire/recorded.hpp"

namespace weft::recorded {
namespace {

using link::EngineId;
using link::Handshake;

Blob blob_in(std::string_view record) {
  const std::string bytes = bytes_in(record);
  return WireWriter().put_raw(std::as_bytes(std::span(bytes))).take();
}

constexpr link::Capabilities abilities{0x1000, 0x2000, 0x3000, 0x4000, true, false, true, false, false, true};
const std::string capability_record = "16000000 00100000 00200000 00300000 00400000 01 00 01 00 00 01";

TEST(WireVersion1, CapabilityRecord) {
  WireWriter out;
  encode(abilities, out);
  EXPECT_EQ(digits_of(out.bytes()), digits_in(capability_record));
  const Blob bytes = blob_in(capability_record);
  WireReader in(bytes);
  EXPECT_TRUE(link::decode_capabilities(in).value() == abilities);
}

TEST(WireVersion1, Address) {
  const std::string endpoint = "0a000007000000000000000000000000 0400 581b";
  const std::string record = "0807060504030201 03000000 746370 14000000 " + endpoint;
  net::Endpoint listener = net::parse_ip("10.0.0.7").value();
  listener.port = 7000;
  fabric::Address address(EngineId{0x0102030405060708});
  address.add("tcp", bytes_of(listener));
  EXPECT_EQ(digits_of(address.bytes()), digits_in(record));
  const fabric::Address read = fabric::Address::parse(blob_in(record)).value();
  EXPECT_EQ(read.engine(), address.engine());
  EXPECT_EQ(digits_of(read.for_link("tcp").value()), digits_in(endpoint));
}

TEST(WireVersion1, Handshake) {
  const std::string nonce = " 5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a ";
  const std::string hello = "57656674 0100 0100000000000000" + nonce + capability_record + "02000000 abcd";
  const std::string greeting = "3c000000 57656674 0100 0200000000000000" + nonce + capability_record +
                               "00000000" +
                               "03cb3499e09d6f4b966c7fdbdee2c197c9448192863058bf203e0e64b999d54b";
  const std::string proof = "f7f9b74713f2e82461b65625973664a7e6d1964712c87dda72e1b245a6be979a";
  const std::string verdict = "01 ef";

  link::Station owner;
  const Key key{std::byte{1}, std::byte{2}, std::byte{3}};
  static randombytes_implementation fixed{
      .buf = [](void* to, std::size_t size) { std::memset(to, 0x5a, size); }};
  randombytes_set_implementation(&fixed);
  Handshake dialler({owner, owner.poller, EngineId{1}, key}, abilities, EngineId{2}, blob_in("abcd"));
  Handshake listener({owner, owner.poller, EngineId{2}, key}, abilities, std::nullopt);
  randombytes_set_implementation(&randombytes_sysrandom_implementation);

  EXPECT_EQ(digits_of(dialler.opening()), digits_in(hello));
  EXPECT_EQ(digits_of(listener.answer(blob_in(hello)).value()), digits_in(greeting));
  EXPECT_EQ(digits_of(dialler.answer(blob_in(greeting)).value()), digits_in(proof));
  EXPECT_TRUE(listener.answer(blob_in(proof)) && listener.is_complete());
  EXPECT_EQ(digits_of(Handshake::verdict(true, blob_in("ef"))), digits_in(verdict));
  const std::string refusal = "02 02000000 6e6f";
  EXPECT_EQ(digits_of(Handshake::verdict(false)), "00");
  EXPECT_EQ(digits_of(Handshake::refusal("no")), digits_in(refusal));
  EXPECT_EQ(Handshake(dialler).answer(blob_in("00")).error().code, Errc::try_again);
  EXPECT_EQ(Handshake(dialler).answer(blob_in(refusal)).error().code, Errc::unreachable);
  EXPECT_TRUE(dialler.answer(blob_in(verdict)) && dialler.is_complete());
  EXPECT_EQ(digits_of(listener.card()) + digits_of(dialler.card()), "abcdef");
}

// A real link, and a bare socket that calls it.
class TcpVersion1 : public testing::Test {
 protected:
  void say(Bytes bytes) const {
    ASSERT_EQ(::send(socket.get(), bytes.data(), bytes.size(), 0), std::ssize(bytes));
  }

  Blob hear(std::size_t size) {
    Blob bytes(size);
    rig.until([&] { return ::recv(socket.get(), bytes.data(), size, MSG_PEEK) == std::ssize(bytes); });
    ::recv(socket.get(), bytes.data(), size, 0);
    return bytes;
  }

  void expect(std::string_view record) {
    EXPECT_EQ(digits_of(hear(blob_in(record).size())), digits_in(record));
  }

  void call(const Blob& errand) {
    socket = net::start_connecting(load<net::Endpoint>(station.link->address().data())).value();
    rig.until([&] { return net::far_end_of(socket.get()).has_value(); });
    Handshake handshake({station, station.poller, EngineId{1}}, abilities, station.id, errand);
    const auto with_length = [](Bytes message) {
      return WireWriter().put<std::uint16_t>(message.size()).put_raw(message).take();
    };
    say(with_length(handshake.opening()));
    say(with_length(handshake.answer(hear(load<std::uint16_t>(hear(2).data()))).value()));
  }

  link::Rig rig{"tcp4"};
  link::Station& station = rig.add();
  Fd socket;
};

TEST_F(TcpVersion1, OpeningFramesBodiesResumingAndTheEnd) {
  const std::string listener = " 7f000001000000000000000000000000 0400 0000 ";
  const std::string opening = "0700000000000000 0100000000000000 0000000000000000" + listener + "0000 0000";
  const std::string resuming = "0700000000000000 0200000000000000 2700000000000000" + listener + "0100 0000";
  const link::tcp::Errand errand{7, 2, 0x27, net::parse_ip("127.0.0.1").value(),
                                 link::tcp::Errand::Kind::resume};
  EXPECT_EQ(digits_of(bytes_of(errand)), digits_in(resuming));
  const std::string frame = "03000000 00000000 0000000000000000 010203";
  const std::string frame_with_body = "02000000 02000000 0000000000000000 0405 0607";

  call(blob_in(opening));
  expect("0100 01");
  link::Side& side = station.sides.at(0);
  const Blob body = blob_in("0607");
  rig.send(side, blob_in("010203"));
  ASSERT_TRUE(side.connection->send_body(blob_in("0405"), body));
  expect(frame + frame_with_body);
  say(blob_in(frame + frame_with_body));
  expect("00000000 00000000 2700000000000000");  // A receipt.
  EXPECT_EQ(side.heard, (std::vector{blob_in("010203"), blob_in("0405"), body}));

  const Fd first = std::move(socket);
  call(blob_in(resuming));
  expect("1100 01 0100000000000000 2700000000000000");
  EXPECT_FALSE(side.connection->holds_body());

  side.connection->close();
  expect("00000000 01000000 2700000000000000");
  say(blob_in("00000000 01000000 3700000000000000"));
  rig.until([&] { return side.end.has_value(); });
  EXPECT_EQ(side.end->code, Errc::peer_closed);
}

}  // namespace
}  // namespace weft::recorded
