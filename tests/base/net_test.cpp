#include <fcntl.h>
#include <gtest/gtest.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/net/interfaces.hpp"

namespace weft::net {
namespace {

Endpoint ip(const std::string& text) { return parse_ip(text).value(); }

std::vector<Endpoint> ips(std::initializer_list<std::string> texts) {
  std::vector<Endpoint> endpoints;
  for (const std::string& text : texts) endpoints.push_back(ip(text));
  return endpoints;
}

Interfaces a_host_with_docker() {
  return {{ip("127.0.0.1"), ip("255.0.0.0")},
          {ip("172.17.0.1"), ip("255.255.0.0")},
          {ip("192.0.2.1"), ip("255.255.255.0")}};
}

TEST(Addresses, OfAnotherHostStartInOurSubnetAndEndWithThoseWeHaveToo) {
  EXPECT_EQ(
      best_first(ips({"127.0.0.1", "172.17.0.1", "198.51.100.2", "192.0.2.2", "::1"}), a_host_with_docker()),
      ips({"192.0.2.2", "198.51.100.2", "127.0.0.1", "172.17.0.1", "::1"}));
}

TEST(Addresses, OfThisHostStartWithLoopback) {
  EXPECT_EQ(best_first(ips({"192.0.2.1", "172.17.0.1", "127.0.0.1"}), a_host_with_docker()),
            ips({"127.0.0.1", "192.0.2.1", "172.17.0.1"}));
}

TEST(Listening, EverywhereTakesCallsInBothVersionsAndNamesEachCallerInItsOwn) {
  const Listener listener = listen_everywhere({}).value();
  for (Endpoint endpoint : ips({"127.0.0.1", "::1"})) {
    endpoint.port = listener.port;
    const Fd caller = start_connecting(endpoint).value();
    pollfd request{.fd = listener.socket.get(), .events = POLLIN};
    ASSERT_EQ(::poll(&request, 1, 20'000), 1);
    const Fd taken(::accept(listener.socket.get(), nullptr, nullptr));
    EXPECT_EQ(far_end_of(taken.get()).value_or(Endpoint{}).ip, endpoint.ip);
  }
}

TEST(Listening, KeepsToItsRangeAndSaysWhenThatIsFull) {
  const Listener first = listen_everywhere({}).value();
  const PortRange range{first.port, static_cast<std::uint16_t>(first.port + 3)};
  std::vector<Listener> others;
  Result<Listener> next;
  while ((next = listen_everywhere(range))) {
    ASSERT_TRUE(next->port > range.first && next->port <= range.last) << next->port;
    others.push_back(std::move(*next));
  }
  EXPECT_FALSE(others.empty());
  EXPECT_NE(next.error().message.find("every port of WEFT_PORTS="), std::string::npos);
}

TEST(Descriptors, NeverTakeTheNumberOfAClosedStandardStream) {
  const Fd input(::dup(STDIN_FILENO));
  ::close(STDIN_FILENO);
  const Listener listener = listen_everywhere({}).value();
  EXPECT_GT(listener.socket.get(), STDERR_FILENO);
  EXPECT_EQ(::fcntl(STDIN_FILENO, F_GETFD), -1);
  ::dup2(input.get(), STDIN_FILENO);
}

}  // namespace
}  // namespace weft::net
