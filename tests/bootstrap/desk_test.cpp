#include "bootstrap/inspection/desk.hpp"

#include <gtest/gtest.h>
#include <unistd.h>

#include <algorithm>

#include "base/unix_socket.hpp"

namespace weft::bootstrap {
namespace {

TEST(ADesk, SendsTheFirstVisitorAwayForTheNinth) {
  Poller poller = Poller::open().value();
  Desk desk(poller, [](std::uint64_t /*visit*/, bool /*wants_ranks*/) {});
  ASSERT_TRUE(desk.open());
  const auto desks = find_desks();
  const auto ours = std::ranges::find(desks, ::getpid(), &DeskName::job);
  ASSERT_NE(ours, desks.end());
  std::vector<Fd> visitors;
  while (visitors.size() < 9) {
    visitors.push_back(connect_unix(ours->socket).value());
    poller.dispatch();
  }
  EXPECT_TRUE(is_readable(visitors[0].get()));
  EXPECT_FALSE(is_readable(visitors[1].get()));
}

}  // namespace
}  // namespace weft::bootstrap
