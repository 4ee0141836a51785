// Servers that are full, stopping, stopped, dead or somebody else's.

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "rpc/service.hpp"
#include "support/memory_cap.hpp"

namespace weft::test {
namespace {

/// A service in another process. Make it before this one has a second thread.
class Child {
 public:
  Child() {
    std::array<int, 2> pipe{};
    EXPECT_EQ(::pipe(pipe.data()), 0);
    if ((pid_ = ::fork()) == 0) {
      ::alarm(60);
      const Service service;
      std::ignore = ::write(pipe[1], service.address.data(), service.address.size());
      for (;;) ::pause();
    }
    address.resize(100);
    address.resize(::read(pipe[0], address.data(), address.size()));
    for (const int end : pipe) ::close(end);
  }
  ~Child() { signal(SIGKILL); }

  /// Returns when it has taken effect.
  void signal(int number) {
    if (pid_ == 0) return;
    ::kill(pid_, number);
    ::waitpid(pid_, nullptr, number == SIGCONT ? WCONTINUED : WUNTRACED);
    if (number == SIGKILL) pid_ = 0;
  }

  std::string address;

 private:
  pid_t pid_ = 0;
};

class Faults : public testing::TestWithParam<std::string> {
 protected:
  User user{GetParam()};
};

TEST_P(Faults, AKilledServerFailsItsCallsAndNoneIsSentToItsSuccessor) {
  Child child;
  const rpc::Client client = rpc::Client::open().value();
  const auto call = client.start(child.address, hold, 0, patiently);
  ASSERT_TRUE(client.call(child.address, echo, "", patiently));
  child.signal(SIGKILL);
  EXPECT_TRUE(fails(call.wait(), Errc::peer_failed, "may have run"));
  EXPECT_TRUE(fails(client.call(child.address, echo, "", patiently), Errc::unreachable, "refused"));
  Service successor({}, child.address);
  EXPECT_EQ(client.call(child.address, echo, "back", patiently).value(), "back");
  EXPECT_EQ(successor.server.statistics().calls, 1);
}

TEST_P(Faults, ACallToAStoppedServerEndsByItsDeadline) {
  Child child;
  const rpc::Client old = rpc::Client::open({.liveness = 60s}).value();
  ASSERT_TRUE(old.call(child.address, echo, "", patiently));
  child.signal(SIGSTOP);
  const auto start = std::chrono::steady_clock::now();
  EXPECT_TRUE(fails(old.call(child.address, echo, std::string(900'000, 'x'), {.timeout = 50ms}),
                    Errc::timed_out, "no reply within 0.05 s"));
  EXPECT_GE(std::chrono::steady_clock::now() - start, 50ms);
  EXPECT_TRUE(fails(rpc::Client::open().value().call(child.address, echo, "", {.timeout = 50ms}),
                    Errc::unreachable, "nobody has answered"));
  child.signal(SIGCONT);
  EXPECT_EQ(old.call(child.address, echo, "late", patiently).value(), "late");
}

TEST_P(Faults, ProbesGiveUpAStoppedServerAndTheNextCallReconnects) {
  Child child;
  std::optional<rpc::Client> client = rpc::Client::open({.liveness = 1s}).value();
  await([&] { return static_cast<bool>(client->call(child.address, echo, "")); });
  child.signal(SIGSTOP);
  EXPECT_TRUE(
      fails(client->call(child.address, echo, "", patiently), Errc::peer_failed, "not answered for 1 s"));
  EXPECT_EQ(client->link_to(child.address), "");
  child.signal(SIGCONT);
  await([&] { return static_cast<bool>(client->call(child.address, echo, "")); });
  child.signal(SIGSTOP);
  client.reset();  // Its goodbye gets no answer.
}

TEST_P(Faults, ProbesAreAnsweredWhileEveryHandlerIsBusy) {
  constexpr rpc::Method<int, int> slow{"slow"};
  const Service service({.liveness = 1s});
  const auto outlast_probes = [&](int count) {
    await([&] { return service.server.statistics().probes >= static_cast<unsigned>(count); });
    return count;
  };
  service.server.serve(slow, outlast_probes).value();
  EXPECT_EQ(rpc::Client::open().value().call(service.address, slow, 3, patiently).value(), 3);
  await([&] { return service.server.statistics().clients == 0; });
}

TEST_P(Faults, FullQueuesPushBack) {
  const MemoryCap cap(256);
  Service service({.queue_limit = 4});
  std::vector<rpc::Client> clients;
  std::vector<rpc::Pending<int>> calls;
  for (std::size_t count = 1; count <= 4; ++count) {
    calls.push_back(clients.emplace_back(rpc::Client::open({.queue_limit = 1}).value())
                        .start(service.address, hold, 0, patiently));
    await([&] { return service.held() == count; });
  }
  EXPECT_TRUE(fails(rpc::Client::open().value().call(service.address, echo, ""), Errc::busy, "queue of 4"));
  EXPECT_TRUE(
      fails(clients[0].call(service.address, echo, "", {.timeout = 10ms}), Errc::busy, "earlier calls"));
  EXPECT_TRUE(fails(
      [&] {
        const auto unsent = clients[0].start(service.address, hold, 0);
        unsent.cancel();
        return unsent.wait();
      }(),
      Errc::cancelled));
  const auto waiting = clients[0].start(service.address, echo, "my turn", patiently);
  EXPECT_TRUE(fails(clients[0].call(service.address, echo, ""), Errc::busy, "waiting for it already"));
  service.next_held().reply(1);
  EXPECT_EQ(calls[0].wait().value(), 1);
  EXPECT_EQ(waiting.wait().value(), "my turn");
  EXPECT_EQ(service.server.statistics().calls, 5);
}

TEST_P(Faults, AStopDrainsWhatWasTakenInAndRefusesTheRest) {
  Service service;
  const rpc::Client client = rpc::Client::open().value();
  const auto call = client.start(service.address, hold, 0, patiently);
  rpc::Deferred<int> held = service.next_held();
  const std::jthread stopper([&] { service.server.stop(50s); });
  await([&] { return fails(client.call(service.address, echo, ""), Errc::unreachable, "it is stopping"); });
  held.reply(7);
  EXPECT_EQ(call.wait().value(), 7);
}

TEST_P(Faults, CallsOutliveTheirServerAndTheirClient) {
  std::optional<Service> service(std::in_place);
  const std::string address = service->address;
  std::optional<rpc::Client> client = rpc::Client::open().value();
  const auto orphan = client->start(address, hold, 0, patiently);
  rpc::Deferred<int> first = service->next_held();
  client.reset();
  EXPECT_TRUE(fails(orphan.wait(), Errc::abandoned));
  await([&] { return first.is_abandoned(); });

  client = rpc::Client::open().value();
  const auto call = client->start(address, hold, 0, patiently);
  rpc::Deferred<int> second = service->next_held();
  service.reset();
  EXPECT_TRUE(fails(call.wait(), Errc::peer_failed, "may have run"));
  EXPECT_TRUE(second.is_abandoned());
  second.reply(1);
}

INSTANTIATE_TEST_SUITE_P(, Faults, testing::Values("shm", "tcp"), [](const auto& run) { return run.param; });

TEST(Addresses, LeadToOneConnectionOverSharedMemoryOrSayWhatIsWrong) {
  const User user;
  const Service service({}, "TCP://localhost:0");
  const rpc::Client client = rpc::Client::open().value();
  for (const std::string& address : {service.address, "Tcp" + service.address.substr(3)}) {
    EXPECT_TRUE(client.call(address, echo, "", patiently));
    EXPECT_EQ(client.link_to(address), "shm");
  }
  EXPECT_EQ(service.server.statistics().clients, 1);

  EXPECT_TRUE(fails(client.call("head:7000", echo, ""), Errc::invalid, "tcp://host:7000"));
  const rpc::Client stranger = rpc::Client::open({.key_file = user.home + "/other"}).value();
  EXPECT_TRUE(fails(stranger.call(service.address, echo, ""), Errc::denied, user.home + "/other"));
  const Endpoint other = Endpoint::listen(free_port).value();
  EXPECT_TRUE(
      fails(client.call(other.address(), echo, "", {.timeout = 100ms}), Errc::unreachable, "within 0.1 s"));
  EXPECT_TRUE(fails(rpc::Server::listen(free_port, {.threads = 0}), Errc::invalid, "threads"));
  EXPECT_TRUE(fails(rpc::Server::listen(service.address), Errc::system, "in use"));
  EXPECT_TRUE(rpc::Server::listen(free_port));  // One that never starts still closes.
}

}  // namespace
}  // namespace weft::test
