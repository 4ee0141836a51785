#include <gtest/gtest.h>

#include "release/wire/recorded.hpp"
#include "sim/cluster.hpp"

namespace weft::recorded {
namespace {

using fabric::Access;
using fabric::Buffer;

// Two engines whose every frame is compared. `>` is from the first, and `<` from the second.
class EngineVersion1 : public testing::Test {
 protected:
  EngineVersion1() {
    cluster.network().tap = [this](link::EngineId from, link::EngineId /*to*/, Bytes frame) {
      said.push_back((from == sim::Cluster::id(0) ? ">" : "<") + digits_of(frame));
    };
    cluster.connect(0, 1);
    expect({"> 0b" + std::string(94, '0')});  // wake
  }

  void expect(std::vector<std::string> records) {
    cluster.settle();
    for (std::string& record : records) record = digits_in(record);
    EXPECT_EQ(std::exchange(said, {}), records);
  }

  void send(std::string_view data, fabric::SendMode mode = fabric::SendMode::standard) {
    sent.envelope = {0x11, 0x22, 3};
    sent.data = Buffer::of(data.data(), data.size());
    sent.peer = sim::Cluster::peer(1);
    sent.mode = mode;
    cluster[0].post(sent);
  }

  void post(Access::Kind kind, const fabric::Span& target) {
    access.kind = kind;
    access.peer = sim::Cluster::peer(1);
    access.region = region;
    access.target = target;
    access.source = Buffer::of(text.data(), text.size());
    access.result = Buffer::of(result.data(), result.size());
    cluster[0].post(access);
  }

  std::string_view taken(const sim::Received& received) const {
    return {reinterpret_cast<const char*>(received.content.data()), received.content.size()};
  }

  const std::string text = "ABCDEFGH" + std::string(32, '.') + "abcd";
  const std::string first_forty = digits_of(text.substr(0, 40));
  std::string memory = std::string(64, '\1');
  std::string result = std::string(8, ' ');
  fabric::Send sent{};
  Access access{};
  std::vector<std::string> said;
  sim::Cluster cluster{{.can = {.max_frame = 64, .eager_limit = 64, .eager_credit = 100}, .weather = {0}}};
  fabric::RemoteRegion region = cluster[1]
                                    .expose(std::as_writable_bytes(std::span(memory)),
                                            {.is_watchable = true, .key = fabric::RegionKey{0x77}})
                                    .value();
};

const std::string none = " 0000000000000000 ";
const std::string ticket = " 0000000001000000 ";
const std::string envelope = " 03000000 1100000000000000 2200000000000000 ";
const std::string region_key = " 7700000000000000 ";
const std::string offer = "> 03 000000" + envelope + "0400000000000000" + ticket + none;

std::string control(const std::string& start, const std::string& send = none,
                    const std::string& receive = none, const std::string& length = none) {
  return start + "000000000000" + send + receive + none + length + none;
}

TEST_F(EngineVersion1, AnEagerMessageAndItsCredit) {
  const sim::Received& received = cluster.receive(1, fabric::any_source, {text.size(), 0x22, 0x11});
  send(text);
  expect({"> 01 2c0000" + envelope + first_forty, "> 0200000000000000" + none + none + "61626364",
          control("< 0a 00", none, none, "2c00000000000000")});
  EXPECT_EQ(taken(received), text);
  EXPECT_EQ(received.message.envelope.source, 3);
}

TEST_F(EngineVersion1, AnOfferThatIsPulled) {
  const sim::Received& received = cluster.receive(1, fabric::any_source, {4, 0x22, 0x11});
  send("ABCD", fabric::SendMode::synchronous);
  expect({offer, control("< 05 01", ticket, ticket, "0400000000000000"),
          "> 0400000000000000" + ticket + none + "41424344", control("< 07 00", ticket)});
  EXPECT_EQ(taken(received), "ABCD");
  EXPECT_TRUE(sent.is_done());
}

TEST_F(EngineVersion1, AnOfferThatIsWithdrawn) {
  send("ABCD", fabric::SendMode::synchronous);
  cluster[0].cancel(sent);
  expect({offer, control("> 08 00", ticket), control("< 09 00", ticket)});
  EXPECT_EQ(sent.outcome, Errc::cancelled);
}

TEST_F(EngineVersion1, AnOrderlyEnd) {
  send("ABCD", fabric::SendMode::synchronous);
  cluster.close(0);
  expect({offer, control("> 0d 00"), control("< 0e 00"), control("> 0c 00")});
  EXPECT_EQ(cluster[1].failure_of(sim::Cluster::peer(0)).code, Errc::peer_closed);
}

TEST_F(EngineVersion1, APutWithANoticeAndAFlush) {
  access.notice = 0x22;
  post(Access::Kind::put, {8, 44});
  expect({"> 0f 00 0c 05 08 000000" + region_key + "0800000000000000 2c00000000000000" + none +
              "0100000000000000",
          "> 0f 01 0c 05 00 280000" + region_key + "0800000000000000" + first_forty,
          "> 0f 01 0c 05 00 040000" + region_key + "3000000000000000 61626364",
          "> 0f 05 0c 05 01 000000" + region_key + "2200000000000000"});
  EXPECT_EQ(memory.substr(8, 44), text);
  EXPECT_TRUE(cluster[1].probe({0x77, 0x22, 0, fabric::any_source}));
  access.notice.reset();
  post(Access::Kind::flush, {});
  expect({"> 0f 06 0c 05 03 000000" + region_key + none, "< 10 00 01 0000000000" + none + none});
  EXPECT_TRUE(access.is_done());
}

TEST_F(EngineVersion1, AStridedGet) {
  memory.replace(0, 6, "abcdef");
  post(Access::Kind::get, {0, 2, 4, 2});
  expect(
      {"> 0f 02 0c 05 0b 000000" + region_key + none + "0200000000000000 0400000000000000 0200000000000000",
       "< 10 00 01 0000000000 0400000000000000" + region_key + "61626566"});
  EXPECT_EQ(result, "abef    ");
}

TEST_F(EngineVersion1, Atomics) {
  access.op = fabric::Operator::sum;
  access.element = fabric::Element::int32;
  access.fetches = true;
  post(Access::Kind::update, {0, 4});
  expect({"> 0f 03 00 02 07 040000" + region_key + none + "41424344",
          "< 10 00 01 0000000000 0400000000000000" + none + "01010101"});
  memory.replace(4, 4, "EFGH");
  post(Access::Kind::compare_swap, {4, 4});
  expect({"> 0f 04 00 02 07 040000" + region_key + "0400000000000000 41424344 45464748",
          "< 10 00 01 0000000000 0400000000000000" + none + "45464748"});
  EXPECT_EQ(memory.substr(0, 8), "BCDEABCD");
  EXPECT_EQ(result, "EFGH    ");
}

TEST_F(EngineVersion1, AWatchAndARefusal) {
  access.mask = 0xFF;
  access.value = 1;
  post(Access::Kind::watch, {8, 8});
  expect(
      {"> 0f 07 0c 05 01 000000" + region_key + "0800000000000000 ff00000000000000 0100000000000000" + ticket,
       control("< 12 00", ticket)});
  EXPECT_TRUE(access.is_done());
  cluster[1].withdraw(region.key);
  post(Access::Kind::put, {0, 1});
  expect({"> 0f 01 0c 05 01 010000" + region_key + none + "41", "< 11 01 01 0000000000" + none + region_key});
  post(Access::Kind::flush, {});
  cluster.settle();
  EXPECT_EQ(access.outcome, Errc::stale_key);
}

}  // namespace
}  // namespace weft::recorded
