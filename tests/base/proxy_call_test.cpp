#include "base/proxy_call.hpp"

#include <gtest/gtest.h>
#include <sys/socket.h>

namespace weft {
namespace {

TEST(AProxyCall, DoesNotSendAMessageOfOneByteTooMany) {
  std::array<int, 2> ends{};
  ASSERT_EQ(::socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends.data()), 0);
  const ProxyCall client(Fd{ends[0]}, "the proxy");
  const ProxyCall proxy(Fd{ends[1]});
  EXPECT_EQ(client.say(Blob((32 << 10) + 1)).error().message, "the message is too long for the proxy");
  EXPECT_TRUE(client.say(Blob(32 << 10)));
  EXPECT_EQ(proxy.hear().value().size(), 32 << 10);
}

}  // namespace
}  // namespace weft
