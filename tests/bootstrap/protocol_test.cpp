#include <gmock/gmock.h>
#include <sys/socket.h>
#include <unistd.h>

#include <thread>

#include "bootstrap/call_page.hpp"
#include "bootstrap/channel.hpp"
#include "bootstrap/lines/line.hpp"
#include "bootstrap/messages.hpp"
#include "support/memory_cap.hpp"

namespace weft::bootstrap {
namespace {

using testing::HasSubstr;

class ChannelPair : public testing::Test {
 protected:
  static std::array<int, 2> open_pair() {
    std::array<int, 2> ends{};
    EXPECT_EQ(::socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends.data()), 0);
    return ends;
  }
  void write_raw(Bytes bytes) {
    ASSERT_EQ(::write(near->fd(), bytes.data(), bytes.size()), std::ssize(bytes));
  }

  std::array<int, 2> ends = open_pair();
  std::optional<Channel> near{Fd(ends[0])};
  Channel far{Fd(ends[1])};
};

TEST_F(ChannelPair, AFrameMayArriveByteByByte) {
  const Blob frame = WireWriter().put(FrameHeader{protocol_version, Kind::hello, 4}).put(7).take();
  for (const std::byte& byte : frame) {
    EXPECT_FALSE(far.receive().value().has_value());
    write_raw({&byte, 1});
  }
  const Frame whole = far.receive().value().value();
  EXPECT_EQ(whole.kind, Kind::hello);
  EXPECT_EQ(decode_hello(whole.body).value(), 7);
}

TEST_F(ChannelPair, AFrameLargerThanTheSocketArrivesWholeAndInOrder) {
  Blob large(3 * mib);
  fill_random(large);
  const std::jthread sender([&] {
    near->send(Kind::table, large);
    near->send_and_wait(Kind::leave);
  });
  EXPECT_TRUE(far.wait_for_frame().value().body == large);
  EXPECT_EQ(far.wait_for_frame().value().kind, Kind::leave);
}

TEST_F(ChannelPair, FramesSentBeforeACloseAreStillHeard) {
  near->send(Kind::leave);
  near.reset();
  EXPECT_EQ(far.wait_for_frame().value().kind, Kind::leave);
  EXPECT_EQ(far.wait_for_frame().error().code, Errc::peer_closed);
}

TEST_F(ChannelPair, AnotherVersionIsNamed) {
  write_raw(bytes_of(FrameHeader{99, Kind::hello, 0}));
  EXPECT_THAT(far.receive().error().message, HasSubstr("version 99"));
}

TEST_F(ChannelPair, AnOversizedFrameIsRefusedByItsHeader) {
  const test::MemoryCap cap(8);
  write_raw(bytes_of(FrameHeader{protocol_version, Kind::table, largest_frame + 1}));
  const Error refusal = far.receive().error();
  EXPECT_EQ(refusal.code, Errc::bad_frame);
  EXPECT_THAT(refusal.message, HasSubstr("a frame of 268435457 bytes"));
}

TEST_F(ChannelPair, TheLargestFrameTakesNoMemoryUntilItComes) {
  const test::MemoryCap cap(8);
  write_raw(bytes_of(FrameHeader{protocol_version, Kind::table, largest_frame}));
  EXPECT_FALSE(far.receive().value().has_value());
}

TEST(Line, EndsAtTheHeaderOfAnOversizedFrame) {
  const test::MemoryCap cap(8);
  std::array<int, 2> ends{};
  ASSERT_EQ(::socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends.data()), 0);
  const Fd theirs(ends[1]);
  Poller poller = Poller::open().value();
  bool has_ended = false;
  Line line(
      poller, std::chrono::seconds(15), [](const Message& /*message*/) { ADD_FAILURE(); },
      [&] { has_ended = true; });
  line.attach(Fd(ends[0]));
  const std::array<std::uint64_t, 3> header{1, 0, largest_frame + 1};
  ASSERT_EQ(::write(theirs.get(), &header, sizeof header), sizeof header);
  testing::internal::CaptureStderr();
  poller.dispatch();
  EXPECT_THAT(testing::internal::GetCapturedStderr(), HasSubstr("a frame of 268435457 bytes"));
  EXPECT_TRUE(has_ended);
}

TEST(Messages, APlaceSurvivesFieldsFromALaterVersion) {
  const Place sent{.rank = 2, .size = 5, .program = 1, .crowded = true, .key = make_random<Key>()};
  const Place got = decode_place(WireWriter().put_raw(encode_place(sent)).put(1.5).bytes()).value();
  EXPECT_EQ(std::tie(got.rank, got.size, got.program, got.crowded, got.key),
            std::tie(sent.rank, sent.size, sent.program, sent.crowded, sent.key));
}

TEST(Messages, EveryTruncationIsRefused) {
  const auto refuses_all_prefixes = [](const Blob& body, auto decode) {
    EXPECT_TRUE(decode(body).has_value());
    for (std::size_t size = 0; size < body.size(); ++size)
      EXPECT_FALSE(decode(Bytes(body).first(size))) << size;
  };
  refuses_all_prefixes(encode_hello(3), decode_hello);
  refuses_all_prefixes(encode_place({}), decode_place);
  refuses_all_prefixes(encode_abort({3, "gave up"}), decode_abort);
  refuses_all_prefixes(encode_table(std::array{Blob(3), Blob()}),
                       [](Bytes body) { return decode_table(body, 2); });
}

TEST(Messages, APlaceOutsideItsJobIsRefused) {
  EXPECT_FALSE(decode_place(encode_place({.rank = 4, .size = 4})));
  EXPECT_FALSE(decode_place(encode_place({.rank = -1, .size = 4})));
}

TEST(Messages, OnlyAnAbortWithZeroLooksLikeSuccess) {
  EXPECT_EQ(exit_status(0), 0);
  EXPECT_EQ(exit_status(42), 42);
  EXPECT_EQ(exit_status(-1), 255);
  EXPECT_EQ(exit_status(256), 1);
}

TEST(CallPage, NamesTheCurrentCallAndSurvivesScribbling) {
  using namespace std::string_view_literals;
  const auto page = std::make_unique<CallPage>();
  page->set_names("MPI_Send\0MPI_Recv\0"sv);
  EXPECT_EQ(page->current_call(), "");
  page->current = 10;
  EXPECT_EQ(page->current_call(), "MPI_Recv");

  page->names.fill('x');
  for (const std::size_t word : {std::size_t{10}, page->names.size(), std::size_t{0xFFFF'FFFF}}) {
    page->current = word;
    EXPECT_EQ(page->current_call(), "");
  }
}

}  // namespace
}  // namespace weft::bootstrap
