// Of a peer's addresses, the first that proves to be that peer is kept.

#include <gtest/gtest.h>

#include "link/tcp/relay.hpp"

namespace weft::link {
namespace {

using namespace std::chrono_literals;

class Searching : public testing::Test {
 protected:
  void dial(std::initializer_list<Blob> addresses) {
    WireWriter all;
    for (const Blob& address : addresses) all.put_raw(address);
    here.dial(there.id, all.bytes());
    rig.until([&] { return !here.sides.empty() || !here.failed_dials.empty(); });
    rig.idle();
  }
  [[nodiscard]] bool found_it_once() const {
    return here.failed_dials.empty() && here.sides.size() == 1 && there.sides.size() == 1 &&
           here.sides[0].remote == there.id;
  }
  Blob nobody_there() {
    Station& gone = rig.add();
    return std::exchange(gone.link, nullptr)->address();
  }

  Rig rig{"tcp4"};
  Station& here = rig.add();
  Station& there = rig.add();
  Station& somebody_else = rig.add();
};

TEST_F(Searching, PassesOverRefusalsOtherProcessesAndOtherKeys) {
  dial({nobody_there(), somebody_else.link->address(), rig.add(Key{std::byte{1}}).link->address(),
        there.link->address()});
  EXPECT_TRUE(found_it_once());
  EXPECT_TRUE(somebody_else.sides.empty());
}

TEST_F(Searching, DoesNotWaitForAnAddressThatTakesTheCallAndSaysNothing) {
  somebody_else.is_stopped = true;
  dial({somebody_else.link->address(), there.link->address()});
  EXPECT_TRUE(found_it_once());
}

TEST_F(Searching, KeepsOneOfTwoWaysThatBothLeadThere) {
  const Relay other_way(there, somebody_else.poller);
  there.is_stopped = true;
  here.dial(there.id, WireWriter().put_raw(there.link->address()).put_raw(other_way.address()).bytes());
  rig.until([&] { return other_way.bytes_passed != 0; });
  there.is_stopped = false;
  rig.until([&] { return !here.sides.empty(); });
  rig.idle();
  EXPECT_TRUE(found_it_once());
}

TEST_F(Searching, InVainNamesEachAddressAndWhatWasThere) {
  dial({nobody_there(), somebody_else.link->address()});
  ASSERT_EQ(here.failed_dials.size(), 1);
  EXPECT_EQ(here.failed_dials[0].code, Errc::unreachable);
  for (const char* part :
       {"127.0.0.1:", "Connection refused; 127.0.0.1:", "another process has the peer's address"})
    EXPECT_NE(here.failed_dials[0].message.find(part), std::string::npos) << here.failed_dials[0].message;
}

TEST(Listening, HangsUpOnACallerThatStaysSilentForTheHostTimeout) {
  Rig rig("tcp4", 100ms);
  const Fd caller = net::start_connecting(load<net::Endpoint>(rig.add().link->address().data())).value();
  const Instant start = real_clock().now();
  rig.until([&] { return is_readable(caller.get()); });
  EXPECT_GE(real_clock().now() - start, 90ms);
}

}  // namespace
}  // namespace weft::link
