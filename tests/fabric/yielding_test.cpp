#include <gtest/gtest.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <thread>

#include "fabric/engine.hpp"

using namespace std::chrono_literals;

namespace {

thread_local int slices_given_away = 0;

}  // namespace

// It takes the place of the C library's, to count.
int sched_yield() noexcept {
  const auto start = std::chrono::steady_clock::now();
  const auto result = static_cast<int>(::syscall(SYS_sched_yield));
  if (std::chrono::steady_clock::now() - start > 1ms) ++slices_given_away;
  return result;
}

namespace weft::fabric {
namespace {

std::jthread start_on(int core, auto body) {
  return std::jthread([core, body](const std::stop_token& stop) {
    cpu_set_t only{};
    CPU_SET(core, &only);
    EXPECT_EQ(::sched_setaffinity(0, sizeof only, &only), 0);
    body(stop);
  });
}

TEST(AWaiter, SleepsRatherThanYieldToAThreadThatComputes) {
  constexpr int rounds = 300;
  const int core = ::sched_getcpu();
  const std::jthread computer = start_on(core, [](const std::stop_token& stop) {
    while (!stop.stop_requested()) continue;
  });
  for (const bool crowded : {false, true}) {
    const std::unique_ptr<Engine> engine = Engine::create({.crowded = crowded}).value();
    int asked = 0;
    int answered = 0;
    const std::jthread waiter = start_on(core, [&](const std::stop_token& /*stop*/) {
      Entry entry = engine->enter();
      while (++asked <= rounds) engine->wait(entry, [&] { return answered == asked; });
      EXPECT_LT(slices_given_away, rounds / 2);
    });
    while (answered < rounds) {
      std::this_thread::sleep_for(300us);
      const Entry entry = engine->enter();
      answered = asked;
    }
  }
}

TEST(APoll, DoesNotKeepYieldingToAThreadThatComputes) {
  constexpr int polls = 5000;
  const int core = ::sched_getcpu();
  const std::jthread computer = start_on(core, [](const std::stop_token& stop) {
    while (!stop.stop_requested()) continue;
  });
  const std::unique_ptr<Engine> engine = Engine::create({.crowded = true}).value();
  start_on(core, [&](const std::stop_token& /*stop*/) {
    Entry entry = engine->enter();
    for (int poll = 0; poll < polls; ++poll) engine->pause(entry);
    EXPECT_LT(slices_given_away, polls / 10);
  }).join();
}

TEST(AThreadThatYieldsInACrowd, GoesBackToItsHome) {
  cpu_set_t allowed;
  ASSERT_EQ(::sched_getaffinity(0, sizeof allowed, &allowed), 0);
  const int count = 2 * CPU_COUNT(&allowed);
  std::vector<std::jthread> crowd;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (!CPU_ISSET(cpu, &allowed)) continue;
    crowd.push_back(start_on(cpu, [](const std::stop_token& stop) {
      while (!stop.stop_requested()) std::this_thread::yield();
    }));
  }
  int at_home = 0;  // The kernel may move us again at any moment.
  for (int attempt = 0; attempt < 20; ++attempt) {
    const HomeCpu home(attempt % 2 == 0 ? 0 : count - 1, count);
    HomeCpu(home).go_back();
    const int cpu = ::sched_getcpu();
    const std::unique_ptr<Engine> engine = Engine::create({.crowded = true, .home = home}).value();
    HomeCpu(attempt % 2 == 0 ? count - 1 : 0, count).go_back();
    Entry entry = engine->enter();
    for (int poll = 0; poll < 100'000 && ::sched_getcpu() != cpu; ++poll) engine->pause(entry);
    at_home += ::sched_getcpu() == cpu ? 1 : 0;
  }
  EXPECT_GT(at_home, 15);
}

}  // namespace
}  // namespace weft::fabric
