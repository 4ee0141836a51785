#include "link/handshake.hpp"
#include "support/memory_cap.hpp"

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/socket.h>

#include "base/net/socket.hpp"
#include "base/unix_socket.hpp"
#include "link/rig.hpp"
#include "link/tcp/inquiry.hpp"

namespace weft::link {
namespace {

using sim::payload;

constexpr Capabilities rich{4000, 3000, 2000, 1000, true, true};

Blob record_of(const Capabilities& capabilities) {
  WireWriter out;
  encode(capabilities, out);
  return WireReader(out.bytes()).get_blob();
}

Result<Capabilities> decode(Bytes record) {
  const Blob sized = WireWriter().put_sized(record).take();
  WireReader in(sized);
  return decode_capabilities(in);
}

TEST(CapabilityRecord, KeepsItsLayout) {
  const Blob expected =
      WireWriter().put(4000U).put(3000U).put(2000U).put(1000U).put(std::byte{1}).put(std::byte{1}).take();
  const Blob record = record_of(rich);
  ASSERT_GE(record.size(), expected.size());
  EXPECT_EQ(Blob(record.begin(), record.begin() + std::ssize(expected)), expected);
}

TEST(CapabilityRecord, OfAnOlderPeerGetsSafeValuesForWhatItLacks) {
  const Blob record = record_of(rich);
  EXPECT_EQ(decode({}).value(), Capabilities{});
  EXPECT_EQ(decode(Bytes(record).first(8)).value(), (Capabilities{4000, 3000}));
  EXPECT_EQ(decode(Bytes(record).first(17)).value(), (Capabilities{4000, 3000, 2000, 1000, true, false}));
}

TEST(CapabilityRecord, OfANewerPeerIsReadUpToWhatWeKnowAndSkipped) {
  const Blob longer = WireWriter().put_raw(record_of(rich)).put_raw(Blob(200)).take();
  const Blob message = WireWriter().put_sized(longer).put(77).take();
  WireReader in(message);
  EXPECT_EQ(decode_capabilities(in).value(), rich);
  EXPECT_EQ(in.get<int>(), 77);
}

TEST(CapabilityRecord, CutInsideAFieldOrWithTinyFramesIsRefused) {
  EXPECT_EQ(decode(Bytes(record_of(rich)).first(6)).error().code, Errc::bad_frame);
  EXPECT_EQ(decode(record_of({.max_frame = smallest_max_frame - 1})).error().code, Errc::bad_frame);
}

Handshake handshake_of(int self, std::optional<int> dialled, const Capabilities& ours = rich, Key key = {}) {
  Station unused;
  return {{unused, unused.poller, EngineId(self), key, 0},
          ours,
          dialled ? std::optional(EngineId(*dialled)) : std::nullopt};
}

TEST(Handshake, BothSidesAgreeOnTheSmallerOfEachLimit) {
  Handshake dialler = handshake_of(1, 2, {100, 2000, 30, 4000, true, false});
  Handshake listener = handshake_of(2, {}, {1000, 200, 300, 400, true, true});
  const Blob proof = dialler.answer(listener.answer(dialler.opening()).value()).value();
  EXPECT_FALSE(dialler.is_complete() || listener.is_complete());
  ASSERT_TRUE(listener.answer(proof) && dialler.answer(Handshake::verdict(true)));
  EXPECT_TRUE(dialler.is_complete() && listener.is_complete());
  EXPECT_EQ(listener.remote(), EngineId{1});
  EXPECT_EQ(dialler.agreed(), (Capabilities{100, 200, 30, 400, true, false}));
  EXPECT_EQ(listener.agreed(), dialler.agreed());
}

TEST(Handshake, ALaterVersionIsAnsweredAndOneBeforeTheFirstIsNot) {
  Blob hello = handshake_of(1, 2).opening();
  constexpr std::size_t version_at = 4;
  store<std::uint16_t>(&hello[version_at], Handshake::wire_version + 1);
  hello.resize(hello.size() + 50);
  EXPECT_TRUE(handshake_of(2, {}).answer(hello));
  store<std::uint16_t>(&hello[version_at], 0);
  EXPECT_EQ(handshake_of(2, {}).answer(hello).error().code, Errc::bad_frame);
}

TEST(Handshake, FailsIfAnyByteIsChangedOrCutOff) {
  const auto completes = [](int spoilt_message, std::size_t at, bool cut) {
    std::array ends{handshake_of(2, {}), handshake_of(1, 2)};
    Blob message = ends[1].opening();
    for (int turn = 0; turn < 3; ++turn) {
      if (turn == spoilt_message && at < message.size()) {
        message[at] ^= std::byte{1};
        if (cut) message.resize(at);
      }
      const Result<Blob> reply = ends[turn % 2].answer(message);
      if (!reply) return false;
      message = *reply;
    }
    return ends[0].is_complete();
  };
  const std::size_t hello = handshake_of(1, 2).opening().size();
  const std::array sizes{hello, sizeof(std::uint32_t) + hello + sizeof(Proof), sizeof(Proof)};
  for (int message = 0; message < 3; ++message) {
    for (std::size_t at = 0; at <= sizes[message]; ++at) {
      EXPECT_EQ(completes(message, at, false), at == sizes[message]) << message << ", " << at;
      EXPECT_EQ(completes(message, at, true), at == sizes[message]) << message << ", " << at;
    }
  }
}

TEST(Handshake, AProofIsGoodForOneCallAndOneRole) {
  Handshake dialler = handshake_of(1, 2);
  Handshake listener = handshake_of(2, {});
  const Blob reply = listener.answer(dialler.opening()).value();
  const Blob proof = dialler.answer(reply).value();
  EXPECT_EQ(listener.answer(Bytes(reply).last(sizeof(Proof))).error().code, Errc::denied);

  Handshake later = handshake_of(2, {});
  ASSERT_TRUE(later.answer(dialler.opening()));
  EXPECT_EQ(later.answer(proof).error().code, Errc::denied);
  EXPECT_FALSE(listener.is_complete() || later.is_complete());
}

/// A caller that is no link, on the socket of a station that the test made.
class Stranger : public testing::TestWithParam<std::string> {
 protected:
  Fd call() {
    if (GetParam() == "shm") {
      return connect_unix(fmt::format("weft/shm/{:016x}", static_cast<std::uint64_t>(station.id))).value();
    }
    return net::start_connecting(load<net::Endpoint>(station.link->address().data())).value();
  }
  void say(const Fd& socket, Bytes bytes) {
    rig.until(
        [&] { return ::send(socket.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL) == std::ssize(bytes); });
  }
  static Blob framed(Bytes message) {
    return WireWriter().put(static_cast<std::uint16_t>(message.size())).put_raw(message).take();
  }
  Blob hear(const Fd& socket) {
    Blob bytes(Handshake::longest_message);
    rig.until([&] { return is_readable(socket.get()); });
    bytes.resize(std::max<ssize_t>(::recv(socket.get(), bytes.data(), bytes.size(), 0), 0));
    return bytes;
  }
  void expect_to_be_sent_away(const Fd& socket) {
    rig.until([&] { return hear(socket).empty(); });
  }

  Rig rig{GetParam()};
  Station& station = rig.add();
};

TEST_P(Stranger, ThatTalksJunkIsSentAwayAndOthersStillGetIn) {
  const test::MemoryCap cap(16);
  const std::string_view web = "GET / HTTP/1.1\r\n\r\n";
  const Blob hello = framed(handshake_of(1, 2).opening());
  for (const Blob& junk :
       {WireWriter().put_raw(std::as_bytes(std::span(web))).take(), framed({}), framed(payload(1, 60)),
        Blob(2, std::byte{0xFF}), framed(payload(1, Handshake::longest_message)),
        WireWriter().put_raw(hello).put_raw(framed(payload(2, sizeof(Proof)))).take()}) {
    const Fd socket = call();
    say(socket, junk);
    expect_to_be_sent_away(socket);
  }
  EXPECT_TRUE(station.sides.empty());
  rig.connect(rig.add(), station);
}

TEST_P(Stranger, ThatStaysSilentIsPushedOutByLaterOnes) {
  const test::MemoryCap cap(16);
  std::vector<Fd> silent(260);
  for (Fd& socket : silent) {
    socket = call();
    station.turn();
  }
  expect_to_be_sent_away(silent.front());
  rig.connect(rig.add(), station);
}

TEST_P(Stranger, IsRefusedOnceTheLinkHasStoppedListening) {
  station.link->stop_listening();
  station.is_stopped = true;
  Station& late = rig.add();
  late.dial(station);
  rig.until([&] { return !late.failed_dials.empty(); });
  EXPECT_EQ(late.failed_dials[0].code, Errc::unreachable);
}

TEST_P(Stranger, WithTheKeyMayGreetByteByByteButNotBreakTheFraming) {
  const test::MemoryCap cap(16);
  Station unused;
  Handshake ours({unused, unused.poller, EngineId{1}, {}, 0}, rich, station.id);
  const Fd socket = call();
  for (const std::byte byte : framed(ours.opening())) {
    say(socket, bytes_of(byte));
    station.turn();
  }
  say(socket, framed(ours.answer(Bytes(hear(socket)).subspan(2)).value()));
  rig.until([&] { return !station.sides.empty(); });

  say(socket, Blob(GetParam() == "shm" ? 15 : 16, std::byte{0xFF}));
  rig.until([&] { return station.sides[0].end.has_value(); });
  EXPECT_EQ(station.sides[0].end->code, Errc::bad_frame);
  EXPECT_THAT(station.sides[0].end->message,
              testing::HasSubstr(GetParam() == "shm" ? "cut short" : "larger than agreed"));
  EXPECT_TRUE(station.sides[0].heard.empty());
}

INSTANTIATE_TEST_SUITE_P(, Stranger, testing::Values("shm", "tcp4", "tcp6"),
                         [](const auto& run) { return run.param; });

TEST(Inquiry, GivesUpOnAListenerThatSaysNothing) {
  net::Endpoint endpoint = net::parse_ip("127.0.0.1").value();
  const Fd listener = net::listen_on(endpoint).value();
  Poller poller = Poller::open().value();
  std::optional<Result<Blob>> card;
  tcp::Inquiry inquiry(poller, {}, [&](Result<Blob> answer) { card = std::move(answer); });
  ASSERT_TRUE(inquiry.start(endpoint, std::chrono::milliseconds(20)));
  while (!card) poller.dispatch();
  ASSERT_FALSE(*card);
  EXPECT_EQ(card->error().message, "it does not answer");
}

}  // namespace
}  // namespace weft::link
