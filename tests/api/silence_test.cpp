// With no launcher, a host that falls silent is dead, but a process that is stopped is not.

#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <thread>

#include "api/user.hpp"

namespace weft::test {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

bool ip(const std::string& words) {
  return std::system(("PATH=$PATH:/sbin:/usr/sbin ip " + words).c_str()) == 0;
}

bool enter_own_network() {
  const std::string user = "0 " + std::to_string(::getuid()) + " 1";
  const std::string group = "0 " + std::to_string(::getgid()) + " 1";
  if (::unshare(CLONE_NEWUSER | CLONE_NEWNET) != 0) return false;
  std::ofstream("/proc/self/setgroups") << "deny";
  std::ofstream("/proc/self/uid_map") << user;
  std::ofstream("/proc/self/gid_map") << group;
  return ip("link set lo up");
}

// Far more than the sockets hold, so that the connection stays full while its reader is stopped.
constexpr std::size_t flood_size = std::size_t{32} << 20;

// Offers its first caller a region, and stops. When it is continued, it waits for that caller to leave.
[[noreturn]] void be_a_stopped_server(const std::string& address) {
  ::alarm(50);
  const Endpoint server = Endpoint::listen(address).value();
  std::vector<char> memory(flood_size);
  const Region region = server.expose(memory).value();
  char word = 0;
  const Peer client = server.receive(any_peer, 1, word).value().peer;
  server.send(client, 1, region.key()).value();
  ::raise(SIGSTOP);
  ::_exit(fails(server.receive(client, 2, word), Errc::peer_closed) ? 0 : 1);
}

struct Pair {
  explicit Pair(const std::string& address) : server(Endpoint::listen(address).value()) {
    client.send(to_server, 1, word).value();
    to_client = server.receive(any_peer, 1, word).value().peer;
  }

  Endpoint server;
  Endpoint client = Endpoint::open().value();
  Peer to_server = client.connect(server.address()).value();
  Peer to_client{};
  char word = 0;
};

// One test, since each case takes as long as all together.
TEST(Silence, EndsAPeerWhoseHostHasVanishedButNotOneThatIsStopped) {
  if (!enter_own_network()) GTEST_SKIP() << "needs user namespaces and iproute2";
  const User user("tcp");
  ASSERT_TRUE(ip("address add 192.0.2.1/32 dev lo"));

  const std::string stopped_address = "tcp://127.0.0.1:7000";
  const pid_t stopped = ::fork();
  if (stopped == 0) be_a_stopped_server(stopped_address);
  std::optional<Endpoint> patient = Endpoint::open().value();
  for (int tries = 0; tries < 1000 && !patient->connect(stopped_address); ++tries)
    std::this_thread::sleep_for(10ms);
  Remote remote{patient->connect(stopped_address).value(), {}};
  patient->send(remote.owner, 1, 'x').value();
  patient->receive(remote.owner, 1, remote.key).value();
  ASSERT_EQ(::waitpid(stopped, nullptr, WUNTRACED), stopped);
  const std::vector<char> flood(flood_size);
  const Request flooding = patient->start_put(remote, 0, flood);

  Pair quiet(free_port);
  Pair idle("tcp://192.0.2.1:0");
  Pair sending("tcp://192.0.2.1:0");
  ASSERT_TRUE(ip("address delete 192.0.2.1/32 dev lo"));
  const Clock::time_point cut = Clock::now();
  sending.client.send(sending.to_server, 2, 'x').value();
  for (Pair* pair : {&idle, &sending}) {
    EXPECT_TRUE(
        fails(pair->client.receive(pair->to_server, 2, pair->word), Errc::peer_failed, "no longer answers"));
    EXPECT_GT(Clock::now() - cut, 10s);
    EXPECT_TRUE(
        fails(pair->server.receive(pair->to_client, 2, pair->word), Errc::peer_failed, "no longer answers"));
  }

  std::this_thread::sleep_for(3s);
  EXPECT_FALSE(flooding.is_done());
  ::kill(stopped, SIGCONT);
  EXPECT_TRUE(flooding.wait());
  EXPECT_TRUE(quiet.client.send(quiet.to_server, 2, 'x'));
  EXPECT_TRUE(quiet.server.receive(quiet.to_client, 2, quiet.word));
  patient.reset();
  int status = -1;
  EXPECT_EQ(::waitpid(stopped, &status, 0), stopped);
  EXPECT_EQ(status, 0);
}

}  // namespace
}  // namespace weft::test
