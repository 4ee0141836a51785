// Threads, processes and real links. A lost wake-up shows as a test that reaches its time limit.

#include <gtest/gtest.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "base/shared_memory.hpp"
#include "fabric/engine.hpp"
#include "sim/dice.hpp"
#include "sim/message.hpp"

namespace weft::fabric {
namespace {

using namespace std::chrono_literals;
using sim::is_payload;
using sim::payload;

// Long enough for a waiter to have spun, yielded and napped.
constexpr Duration until_asleep = 30ms;

std::unique_ptr<Engine> make_engine(const Settings& settings, const Key& key = {}) {
  return Engine::create({.key = key, .links = allowed_links(settings)}).value();
}

Errc send_and_wait(Engine& engine, PeerId to, std::uint64_t tag, std::size_t size,
                   SendMode mode = SendMode::standard) {
  const Blob data = payload(tag, size);
  Send operation{.envelope = {.tag = tag}, .data = Buffer::of(data.data(), size), .peer = to, .mode = mode};
  Entry entry = engine.enter();
  engine.post(operation);
  engine.wait(entry, operation);
  return operation.outcome;
}

/// Also checks the data.
Errc receive(Engine& engine, PeerId from, std::uint64_t tag, std::size_t size) {
  Blob data(size);
  Receive operation{.pattern = {.tag = tag}, .data = Buffer::of(data.data(), size), .depends_on = from};
  {
    Entry entry = engine.enter();
    engine.post(operation);
    engine.wait(entry, operation);
  }
  EXPECT_TRUE(operation.outcome != Errc::ok || is_payload(data, tag, size)) << size << " bytes, tag " << tag;
  return operation.outcome;
}

template <class SendOrReceive>
void post(Engine& engine, SendOrReceive& operation) {
  const Entry entry = engine.enter();
  engine.post(operation);
}

void close(Engine& engine) {
  Entry entry = engine.enter();
  engine.close(entry);
}

std::string_view link_to(Engine& engine, PeerId peer) {
  const Entry entry = engine.enter();
  return engine.link_to(peer);
}

void await_without_calling_in(const Operation& operation) {
  while (!operation.is_done()) std::this_thread::sleep_for(200us);
}

/// Two engines. Each is the other's peer zero.
class RealLink : public testing::TestWithParam<std::string> {
 protected:
  static constexpr PeerId peer{0};

  RealLink() {
    one->add_peer(other->address());
    other->add_peer(one->address());
  }
  void TearDown() override { EXPECT_EQ(link_to(*one, peer), GetParam()); }
  void start_helpers() { ASSERT_TRUE(one->start_helper() && other->start_helper()); }
  void connect() {
    std::jthread receiver([&] { EXPECT_EQ(receive(*other, peer, 0, 1), Errc::ok); });
    EXPECT_EQ(send_and_wait(*one, peer, 0, 1, SendMode::synchronous), Errc::ok);
  }

  std::unique_ptr<Engine> one = make_engine({.links = {GetParam()}});
  std::unique_ptr<Engine> other = make_engine({.links = {GetParam()}});
};

TEST_P(RealLink, EnginesThatDialEachOtherAtOnceSwapMessagesOfEverySizeAndClose) {
  const auto swap = [](Engine* engine) {
    for (std::size_t size = 0; size < 8 * mib; size = size * 3 + 1) {
      const std::jthread sender([&] { EXPECT_EQ(send_and_wait(*engine, peer, size, size), Errc::ok); });
      EXPECT_EQ(receive(*engine, peer, size, size), Errc::ok);
    }
    close(*engine);
    const Entry entry = engine->enter();
    EXPECT_EQ(engine->failure_of(peer).code, Errc::peer_closed);
  };
  const std::jthread second(swap, other.get());
  swap(one.get());
}

TEST_P(RealLink, HelpersFinishALargeMessageWhileNeitherSideCallsIn) {
  start_helpers();
  for (const sim::Spread spread : {sim::Spread::contiguous, sim::Spread::scattered}) {
    constexpr std::size_t size = 12 * mib;
    sim::Storage from(payload(1, size), spread);
    Blob into(size);
    Send sent{.data = from.buffer(), .peer = peer};
    Receive received{.data = Buffer::of(into.data(), size)};
    std::this_thread::sleep_for(until_asleep);
    post(*one, sent);
    post(*other, received);
    await_without_calling_in(sent);
    await_without_calling_in(received);
    EXPECT_TRUE(sent.outcome == Errc::ok && is_payload(into, 1, size));
  }
}

TEST_P(RealLink, TheHelperSendsWhatWasGatheredAndRunsCallbacks) {
  start_helpers();
  connect();
  struct Counted : Receive {
    std::atomic<bool> was_called{false};
  } last;
  last.pattern = {.tag = 2};
  last.on_done = [](Operation& operation) { static_cast<Counted&>(operation).was_called = true; };
  post(*other, last);
  {
    const Entry entry = one->enter();
    for (std::uint64_t tag = 0; tag <= 2; ++tag)
      ASSERT_TRUE(one->try_send(peer, {.tag = tag}, {}, Delivery::may_gather));
  }
  while (!last.was_called) std::this_thread::sleep_for(200us);
  EXPECT_EQ(last.outcome, Errc::ok);
}

TEST_P(RealLink, AWaiterAndTheHelpersSleepUntilAMessageComes) {
  start_helpers();
  connect();
  const auto times_asleep = [] {
    rusage usage{};
    ::getrusage(RUSAGE_SELF, &usage);
    return std::pair(usage.ru_nvcsw, std::clock());
  };
  const std::jthread waiter([&] { EXPECT_EQ(receive(*other, peer, 1, 8), Errc::ok); });
  // Under load, falling asleep takes any time. So this looks for one quiet spell, which a poller never has.
  for (bool quiet = false; !quiet;) {
    const auto [sleeps, processor_time] = times_asleep();
    std::this_thread::sleep_for(50ms);
    quiet = times_asleep().first - sleeps <= 3 && std::clock() - processor_time < CLOCKS_PER_SEC / 1000;
  }
  EXPECT_EQ(send_and_wait(*one, peer, 1, 8), Errc::ok);
}

TEST_P(RealLink, AMessageWakesAWaiterAtEveryStageOfFallingAsleep) {
  const std::jthread echo([&] {
    for (std::uint64_t tag = 0; tag < 40; ++tag) {
      EXPECT_EQ(receive(*other, peer, tag, 8), Errc::ok);
      EXPECT_EQ(send_and_wait(*other, peer, tag, 8), Errc::ok);
    }
  });
  for (std::uint64_t tag = 0; tag < 40; ++tag) {
    std::this_thread::sleep_for(tag * 150us);
    EXPECT_EQ(send_and_wait(*one, peer, tag, 8), Errc::ok);
    EXPECT_EQ(receive(*one, peer, tag, 8), Errc::ok);
  }
}

TEST_P(RealLink, ASenderThatSleepsOnAFullLinkIsWokenByRoom) {
  connect();
  const std::jthread sender([&] {
    for (std::uint64_t tag = 0; tag < 120; ++tag)
      EXPECT_EQ(send_and_wait(*one, peer, tag, 100'000), Errc::ok);
    close(*one);
  });
  std::this_thread::sleep_for(2 * until_asleep);
  for (std::uint64_t tag = 0; tag < 120; ++tag) EXPECT_EQ(receive(*other, peer, tag, 100'000), Errc::ok);
  close(*other);
}

TEST_P(RealLink, AWaiterUnderUnbrokenTrafficStillAnswersANewPeer) {
  // A message to itself that brings about the next keeps every step of the engine busy.
  struct Echo : Receive {
    Engine* engine;
    Send call;
  } echo{};
  echo.engine = one.get();
  echo.pattern.tag = echo.call.envelope.tag = 1;
  echo.call.peer = one->add_peer(one->address());
  echo.on_done = [](Operation& operation) {
    auto& again = static_cast<Echo&>(operation);
    if (again.engine == nullptr) return;
    post<Receive>(*again.engine, again);
    post(*again.engine, again.call);
  };
  EXPECT_EQ(send_and_wait(*one, echo.call.peer, 2, 1), Errc::ok);  // Connects it to itself.
  echo.on_done(echo);

  std::jthread sender([&] {
    std::this_thread::sleep_for(until_asleep);
    EXPECT_EQ(send_and_wait(*other, peer, 0, 1, SendMode::synchronous), Errc::ok);
  });
  EXPECT_EQ(receive(*one, peer, 0, 1), Errc::ok);
  echo.engine = nullptr;
  Entry entry = one->enter();
  one->cancel(echo);
  one->wait(entry, echo.call);
  one->progress(entry);
}

TEST_P(RealLink, APeerWakesAWaiterOnSharedState) {
  connect();
  std::atomic<std::uint32_t> asleep{0};
  std::atomic<bool> written{false};
  const std::jthread waiter([&] {
    Entry entry = other->enter();
    other->wait(entry, [&] { return written.load(); }, &asleep);
    EXPECT_EQ(asleep, 0);
  });
  while (asleep == 0) std::this_thread::sleep_for(until_asleep);
  written = true;
  const Entry entry = one->enter();
  one->wake(peer);
}

TEST_P(RealLink, ManyThreadsShareEachEngine) {
  start_helpers();
  const auto converse = [](Engine* engine, bool speaks_first, std::uint64_t tag) {
    sim::Dice dice(tag);
    for (int turn = 0; turn < 60; ++turn) {
      const std::size_t size = dice.below(dice.one_of({30, 30, 5000, 300'000}));
      const SendMode mode = dice.one_of({SendMode::standard, SendMode::synchronous});
      const bool speaks = speaks_first == (turn % 2 == 0);
      EXPECT_EQ(speaks ? send_and_wait(*engine, peer, tag, size, mode) : receive(*engine, peer, tag, size),
                Errc::ok);
    }
  };
  std::vector<std::jthread> threads;
  for (std::uint64_t tag = 0; tag < 4; ++tag) {
    threads.emplace_back(converse, one.get(), true, tag);
    threads.emplace_back(converse, other.get(), false, tag);
  }
}

TEST_P(RealLink, AThreadThatDoesNotLeadIsWokenByMoreThanCompletions) {
  start_helpers();
  const std::jthread leader([&] { EXPECT_EQ(receive(*one, no_peer, 99, 8), Errc::peer_closed); });
  std::this_thread::sleep_for(until_asleep);

  struct Slow : Send {
    std::atomic<bool> was_called{false};
  } sent;
  sent.envelope = {};
  sent.peer = peer;
  sent.on_done = [](Operation& operation) {
    std::this_thread::sleep_for(until_asleep);
    static_cast<Slow&>(operation).was_called = true;
  };
  Entry entry = one->enter();
  one->post(sent);
  one->wait(entry, [&] { return sent.was_called.load(); });
  one->close(entry);
}

TEST_P(RealLink, CloseDeliversALargeMessageThatHasAReceive) {
  ASSERT_TRUE(other->start_helper());
  Blob from = payload(1, 3 * mib);
  Blob into(from.size());
  Send sent{.data = Buffer::of(from.data(), from.size()), .peer = peer};
  Receive received{.data = Buffer::of(into.data(), into.size())};
  post(*other, received);
  post(*one, sent);
  close(*one);
  await_without_calling_in(received);
  EXPECT_EQ(sent.outcome, Errc::ok);
  EXPECT_TRUE(received.outcome == Errc::ok && is_payload(into, 1, into.size()));
}

TEST_P(RealLink, AnEngineMayBeDestroyedWhileItsHelperSleepsAndItsOffersDieWithIt) {
  ASSERT_TRUE(other->start_helper());
  connect();
  Blob data = payload(1, 50'000);
  Send sent{.envelope = {.tag = 1},
            .data = Buffer::of(data.data(), data.size()),
            .peer = peer,
            .mode = SendMode::synchronous};
  post(*other, sent);
  {
    Entry entry = one->enter();
    one->wait(entry, [&] { return one->probe({.tag = 1}).has_value(); });
  }
  std::this_thread::sleep_for(until_asleep);
  other.reset();
  EXPECT_TRUE(sent.is_done() && sent.outcome == Errc::peer_closed);
  data[0] = ~data[0];
  EXPECT_EQ(receive(*one, peer, 1, data.size()), Errc::peer_failed);
}

TEST_P(RealLink, MemoryIsSharedWhereTheLinkSaysItCanBe) {
  start_helpers();
  const Fd memory = create_shared_memory("test", 100).value();
  Entry giver = one->enter();
  ASSERT_EQ(one->share_memory(giver, peer, 7, memory), GetParam() == "shm");
  if (GetParam() != "shm") return;
  std::jthread([&] {
    Entry taker = other->enter();
    std::optional<Fd> taken;
    other->wait(taker, [&] { return taken || (taken = other->take_shared_memory(peer, 7)); });
    EXPECT_EQ(Mapping::of(*taken).value().size(), 100);
  }).join();
}

INSTANTIATE_TEST_SUITE_P(, RealLink, testing::Values("shm", "tcp"),
                         [](const auto& run) { return run.param; });

TEST(ChoiceOfLink, IsTheFastestThatJoinsThePair) {
  const auto engine = make_engine({.links = {"shm", "tcp"}});
  const auto link_to_engine_with = [&](const Settings& settings) {
    const auto other = make_engine(settings);
    EXPECT_TRUE(other->start_helper());
    const PeerId peer = engine->add_peer(other->address());
    EXPECT_EQ(send_and_wait(*engine, peer, 0, 8), Errc::ok);
    return link_to(*engine, peer);
  };
  EXPECT_EQ(link_to_engine_with({.links = {"tcp", "shm"}}), "shm");
  EXPECT_EQ(link_to_engine_with({.links = {"tcp"}}), "tcp");
  EXPECT_EQ(link_to_engine_with({.links = {"shm", "tcp"}, .pretend_host = "other"}), "tcp");
  const PeerId self = engine->add_peer(engine->address());
  EXPECT_EQ(send_and_wait(*engine, self, 0, 8), Errc::ok);
  EXPECT_EQ(link_to(*engine, self), "self");
}

TEST(ChoiceOfLink, ThatFindsNoneSaysWhy) {
  const auto engine = make_engine({.links = {"shm"}});
  const auto why_not = [&](const std::unique_ptr<Engine>& other) {
    EXPECT_TRUE(other->start_helper());
    const PeerId peer = engine->add_peer(other->address());
    EXPECT_EQ(send_and_wait(*engine, peer, 0, 8), Errc::unreachable);
    return engine->failure_of(peer).message;
  };
  EXPECT_NE(why_not(make_engine({.links = {"tcp"}})).find("WEFT_LINKS"), std::string::npos);
  EXPECT_NE(why_not(make_engine({.links = {"shm"}}, make_random<Key>())).find("another key"),
            std::string::npos);
}

TEST(ManyPeers, AreHeardAfterTheirRingsHaveGoneDormant) {
  const auto hub = make_engine({.links = {"shm"}});
  std::vector<std::unique_ptr<Engine>> spokes(12);
  for (auto& spoke : spokes) {
    spoke = make_engine({.links = {"shm"}});
    spoke->add_peer(hub->address());
    hub->add_peer(spoke->address());
  }
  ASSERT_TRUE(hub->start_helper());
  for (std::uint64_t round = 0; round < 3; ++round) {
    for (std::size_t index = 0; index < spokes.size(); ++index) {
      const std::jthread sender([&] {
        std::this_thread::sleep_for(round * 4ms);
        EXPECT_EQ(send_and_wait(*spokes[index], PeerId{0}, index, 8, SendMode::synchronous), Errc::ok);
      });
      EXPECT_EQ(receive(*hub, PeerId(index), index, 8), Errc::ok);
      EXPECT_EQ(link_to(*hub, PeerId(index)), "shm");
    }
  }
}

/// A peer in another process, which takes one message and then waits for ever.
class KilledPeer : public testing::Test {
 protected:
  /// With `forks`, it leaves a child that holds all its descriptors until the test is over.
  void start(const std::string& link, bool forks) {
    std::array<int, 2> ends{};
    ASSERT_EQ(::socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends.data()), 0);
    lifeline_.reset(ends[0]);
    Fd theirs(ends[1]);
    process_ = ::fork();
    ASSERT_GE(process_, 0);
    if (process_ == 0) {
      lifeline_.reset();
      act_as_peer(link, forks, theirs);
    }
    theirs.reset();
    // Only the test that plays the launcher has one.
    engine = Engine::create({.links = allowed_links({.links = {link}}, forks)}).value();
    peer = engine->add_peer(Address::parse(hear(lifeline_)).value());
    ASSERT_EQ(send_and_wait(*engine, peer, 0, 8, SendMode::synchronous), Errc::ok);
    ASSERT_FALSE(hear(lifeline_).empty());
    ASSERT_EQ(engine->link_to(peer), link);
  }

  /// Kills the process while this one sleeps on a receive, with a send pending too.
  void expect_operations_to_fail(const std::function<void()>& after_death = [] {}) {
    Send pending{.peer = peer, .mode = SendMode::synchronous};
    engine->post(pending);
    std::jthread killer([&] {
      std::this_thread::sleep_for(until_asleep);
      ::kill(process_, SIGKILL);
      ::waitpid(process_, nullptr, 0);
      after_death();
    });
    EXPECT_EQ(receive(*engine, peer, 1, 8), Errc::peer_failed);
    killer.join();
    EXPECT_TRUE(pending.is_done() && pending.outcome == Errc::peer_failed);
    EXPECT_EQ(send_and_wait(*engine, peer, 0, 8), Errc::peer_failed);
    close(*engine);
  }

  std::unique_ptr<Engine> engine;
  PeerId peer{};

 private:
  static Blob hear(const Fd& socket) {
    Blob bytes(1024);
    bytes.resize(std::max<ssize_t>(::read(socket.get(), bytes.data(), bytes.size()), 0));
    return bytes;
  }

  [[noreturn]] static void act_as_peer(const std::string& link, bool forks, const Fd& test) {
    const auto own = make_engine({.links = {link}});
    const Bytes address = own->address().bytes();
    std::ignore = ::write(test.get(), address.data(), address.size());
    receive(*own, no_peer, 0, 8);
    if (!forks || ::fork() != 0) std::ignore = ::write(test.get(), "ready", 5);
    hear(test);
    ::_exit(0);
  }

  Fd lifeline_;
  pid_t process_ = 0;
};

TEST_F(KilledPeer, FailsOperationsOverSharedMemory) {
  ASSERT_NO_FATAL_FAILURE(start("shm", false));
  expect_operations_to_fail();
}

TEST_F(KilledPeer, FailsOperationsOverTcp) {
  ASSERT_NO_FATAL_FAILURE(start("tcp", false));
  expect_operations_to_fail();
}

TEST_F(KilledPeer, ThatHadForkedFailsOperationsOverSharedMemory) {
  ASSERT_NO_FATAL_FAILURE(start("shm", true));
  expect_operations_to_fail();
}

TEST_F(KilledPeer, ThatHadForkedFailsOperationsOverTcpOnTheLaunchersWord) {
  ASSERT_NO_FATAL_FAILURE(start("tcp", true));
  expect_operations_to_fail([&] {
    const Entry entry = engine->enter();
    engine->declare_dead(peer, "it was killed");
  });
}

}  // namespace
}  // namespace weft::fabric
