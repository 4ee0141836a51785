// Processes with no network meet others through every kind of door, and outlive each other.

#include <sys/wait.h>

#include <csignal>
#include <filesystem>
#include <fstream>

#include "fabric/proxy/errands.hpp"
#include "proxy/fixture.hpp"
#include "support/hosts.hpp"
#include "support/slowdown.hpp"

namespace weft::test {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using testing::HasSubstr;

const std::string mpi_actor = MPI_PROGRAMS "/dynamic_actor_standard";

class Proxied : public WithProxy {
 protected:
  /// Descriptors, threads, and mappings of clients' memory.
  static std::array<long, 3> holdings_of(pid_t pid) {
    const std::string folder = "/proc/" + std::to_string(pid);
    long mappings = 0;
    std::ifstream maps(folder + "/maps");
    for (std::string line; std::getline(maps, line);)
      mappings += line.find("weft-proxy (del") != std::string::npos;
    return {std::distance(fs::directory_iterator(folder + "/fd"), {}),
            std::distance(fs::directory_iterator(folder + "/task"), {}), mappings};
  }

  static bool comes_true(const std::function<bool()>& condition) {
    for (int look = 0; look < 2000 && !condition(); ++look) ::usleep(10'000);
    return condition();
  }
};

TEST_F(Proxied, StrangersMeetWhereverEachOfThemIs) {
  const std::string other = scratch.path() + "/other";
  start(proxy_at(socket));
  start(proxy_at(other));
  Process direct(command({ACTOR, "serve", free_port}));
  Process proxied(client({ACTOR, "serve", "tcp://localhost:0"}));
  for (const std::string& url : {first_line_of(direct), first_line_of(proxied)}) {
    EXPECT_TRUE(printed(run(client({ACTOR, "call", url, "2"})), {"link proxy"}));
    EXPECT_TRUE(printed(run(client({ACTOR, "call", url, "2"}, {"WEFT_PROXY=" + other})), {"link proxy"}));
  }
  const std::string url = first_line_of(proxied);
  EXPECT_TRUE(printed(run(command({ACTOR, "call", url, "2"})), {"link tcp"}));
  EXPECT_THAT(run(client({ACTOR, "serve", url})).out, HasSubstr("in use"));

  Command foreign = client({ACTOR, "call", url, "1"});
  foreign.environment.back() += "-of-another";
  EXPECT_THAT(run(foreign).out,
              HasSubstr("holds another key. Copy that process's key file to " + scratch.path()));
}

TEST_F(Proxied, TwoInOneSandboxStillShareMemory) {
  start(proxy_at(socket));
  Process server(command({ACTOR, "serve", free_port}, {"WEFT_PROXY=" + socket}));
  EXPECT_TRUE(printed(run(command({ACTOR, "call", first_line_of(server), "1"}, {"WEFT_PROXY=" + socket})),
                      {"link shm"}));
}

TEST_F(Proxied, ASideDoorGivesItsCardWithinTheProxysPortsAndIsFreeOnceClosed) {
  start(proxy_at(socket, {"WEFT_PORTS=21000-21099"}));
  const auto key = make_random<Key>();
  const Blob card{std::byte{42}};
  Poller poller = Poller::open().value();
  auto door = fabric::SideDoor::take_everywhere(socket, {}).value();
  EXPECT_EQ(door->port / 100, 210);
  ASSERT_TRUE(door->open(poller, key, card));
  const net::Endpoint place{{127, 0, 0, 1}, 4, door->port};
  const auto ask = [&](const Key& proven) {
    std::optional<Result<Blob>> answer;
    const auto question = fabric::ask_for_card(socket, poller, place, proven, 15s,
                                               [&](Result<Blob> given) { answer = std::move(given); });
    EXPECT_TRUE(comes_true([&] { return poller.dispatch(), answer.has_value(); }));
    return answer.value();
  };
  EXPECT_EQ(ask(key).value(), card);
  EXPECT_EQ(ask({}).error().code, Errc::denied);
  EXPECT_EQ(fabric::SideDoor::take(socket, place).error().code, Errc::try_again);
  door.reset();
  EXPECT_TRUE(fabric::SideDoor::take(socket, place));
  EXPECT_EQ(fabric::host_interfaces(socket).value().size(), net::own_interfaces().size());
}

TEST_F(Proxied, TheDoorsAndPortsOfAClientCloseWithItThoughItsChildLives) {
  const pid_t proxy = start(proxy_at(socket)).pid();
  const auto when_alone = holdings_of(proxy);
  int child_lives[2];
  ASSERT_EQ(::pipe(child_lives), 0);
  const pid_t client = ::fork();
  if (client == 0) {
    const auto door = fabric::SideDoor::take_everywhere(socket, {});
    const auto port = fabric::proxy::open_port(socket);
    ::close(child_lives[1]);
    char nothing = 0;
    ::_exit(::fork() == 0 ? static_cast<int>(::read(child_lives[0], &nothing, 1)) : door && port ? 0 : 1);
  }
  const std::array ends{Fd(child_lives[0]), Fd(child_lives[1])};
  int status = -1;
  ::waitpid(client, &status, 0);
  EXPECT_EQ(status, 0);
  EXPECT_TRUE(comes_true([&] { return holdings_of(proxy) == when_alone; }));
}

TEST_F(Proxied, TheManagementDaemonServesAndIsCalledWithNoNetwork) {
  start(proxy_at(socket));
  const std::string weft = staged("bin/weft");
  Process daemon(client({weft, "mgmtd", "--listen", free_port, "--store", scratch.path() + "/store"}));
  const std::string line = first_line_of(daemon);
  const std::string url = line.substr(line.rfind(' ') + 1);
  EXPECT_TRUE(printed(run(client({weft, "admin", "--server", url, "register-node", "100", "META"})),
                      {"node 100 is registered as META"}));
  const Outcome listing = run(command({weft, "admin", "--server", url, "list-nodes"}, {"WEFT_LOG=info"}));
  EXPECT_THAT(listing.out, testing::ContainsRegex("\n100 +META "));
  EXPECT_THAT(listing.err, HasSubstr("over tcp"));
}

TEST_F(Proxied, MpiJobsConnectAtAPortAndSpawn) {
  start(proxy_at(socket));
  Process server(client({mpi_actor, "serve", "harbour", "2"}));
  const std::string port = first_line_of(server);
  EXPECT_TRUE(printed(run(client({mpi_actor, "call", port, "1"})), {}));
  EXPECT_TRUE(printed(run(command({mpi_actor, "call", port, "1"})), {}));
  EXPECT_TRUE(printed(server.finish(), {port, "sum 1, window 2, host 1", "sum 1, window 2, host 1"}));
  EXPECT_THAT(run(client({mpi_actor, "call", port, "1"})).out, HasSubstr("the port is closed"));
  EXPECT_TRUE(printed(run(client({mpi_actor, "work_with_children"}, {"WEFT_LINKS=proxy"})),
                      {"sum 3, window 3, host 1"}));
}

TEST_F(Proxied, KillingAClientFreesAllThatItHeldAndDisturbsNoOther) {
  const pid_t proxy = start(proxy_at(socket)).pid();
  const auto when_alone = holdings_of(proxy);
  {
    Process server(client({ACTOR, "serve", free_port}));
    const std::string url = first_line_of(server);
    Process bystander(client({ACTOR, "call", url, "0"}));
    ASSERT_EQ(first_line_of(bystander), "link proxy");
    // The bystander's knock has had a thread too.
    EXPECT_TRUE(comes_true([&] { return holdings_of(proxy)[1] == when_alone[1] + 2; }));
    const auto before = holdings_of(proxy);
    EXPECT_EQ(before[2], 2);

    // The second leaves a child that keeps its socket open.
    for (const Words& words : {Words{ACTOR, "call", url, "0"}, Words{ACTOR, "call", url, "0", "fork"}}) {
      Process victim(client(words));
      ASSERT_EQ(first_line_of(victim), "link proxy");
      ::kill(victim.pid(), SIGKILL);
      EXPECT_TRUE(comes_true([&] { return holdings_of(proxy) == before; }));
    }
    const nlohmann::json then = clients();
    ASSERT_EQ(then.size(), 2);
    const std::uint64_t received = then[1]["links"][0]["bytes_received"];
    EXPECT_TRUE(comes_true([&] { return clients()[1]["links"][0]["bytes_received"] > received + 6 * mib; }));
  }
  EXPECT_TRUE(comes_true([&] { return holdings_of(proxy) == when_alone; }));
}

TEST_F(Proxied, KillingTheProxyGivesItsClientsErrorsWithinASecond) {
  const pid_t proxy = start(proxy_at(socket)).pid();
  Process direct(command({ACTOR, "serve", free_port}));
  Process busy(client({ACTOR, "call", first_line_of(direct), "0"}));
  Process idle(client({ACTOR, "serve", free_port}));
  // Rank 0 waits in MPI_Comm_accept, and rank 1 for rank 0.
  Command two_ranks = job({"-n 2"}, without_network({mpi_actor, "serve", "harbour", "1"}));
  two_ranks.environment = {"WEFT_PROXY=" + socket};
  Process ranks(two_ranks);
  for (Process* process : {&busy, &idle, &ranks}) ASSERT_NE(first_line_of(*process), "");

  ::kill(proxy, SIGKILL);
  const Instant killed = real_clock().now();
  for (Process* process : {&busy, &idle}) ASSERT_TRUE(process->wait_for_output("error: "));
  const Outcome of_ranks = ranks.finish();
  EXPECT_LT(real_clock().now() - killed, 1s * slowdown());
  for (Process* process : {&busy, &idle})
    EXPECT_THAT(process->finish().out, HasSubstr("the proxy at " + socket + " has ended"));
  EXPECT_NE(of_ranks.status, 0);
  EXPECT_THAT(of_ranks.err, HasSubstr("the proxy at " + socket));
  EXPECT_TRUE(printed(run(command({ACTOR, "call", first_line_of(direct), "1"})), {"link shm"}));
}

TEST_F(Proxied, AJobAcrossHostsMixesProxiedAndDirectRanks) {
  if (const std::string why = Hosts::obstacle(); !why.empty()) GTEST_SKIP() << why;
  const Hosts hosts(2);
  for (const int host : {0, 1}) start(Hosts::on(host, proxy_at(socket + std::to_string(host))));
  // The first rank of each host has no network, and the second has the host's.
  const std::string wrapper =
      "[ $WEFT_LOCAL_RANK = 1 ] && exec $0; WEFT_PROXY=" + socket + "$((WEFT_RANK / 2)) exec unshare -n $0";
  for (const char* program : {MPI_PROGRAMS "/pt2pt_standard", MPI_PROGRAMS "/window_standard"}) {
    Command mixed =
        job({"-n 4 --hosts", hosts.list(2)}, {"--rsh", Hosts::rsh(), "sh", "-c", wrapper, program});
    mixed.environment = {"WEFT_LOG=info"};
    mixed.limit = 80s;
    const Outcome outcome = run(mixed);
    EXPECT_EQ(outcome.status, 0) << outcome;
    for (const char* line :
         {"rank 0: connected to peer 1 over proxy", "rank 0: connected to peer 2 over proxy",
          "rank 3: connected to peer 0 over tcp"})
      EXPECT_THAT(outcome.err, HasSubstr(line));
  }
}

}  // namespace
}  // namespace weft::test
