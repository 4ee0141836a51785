#include "base/shared_lock.hpp"

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <future>

#include "base/shared_memory.hpp"

namespace weft {
namespace {

using namespace std::chrono_literals;

class ASharedLock : public testing::Test {
 protected:
  struct Shared {
    SharedLock lock;
    volatile long total = 0;
  };

  // This process then has a name, which its children must not go on using.
  void SetUp() override {
    ASSERT_TRUE(shared.lock.lock());
    shared.lock.unlock();
  }

  static pid_t start(const auto& body) {
    const pid_t child = ::fork();
    if (child != 0) return child;
    ::alarm(30);
    body();
    ::_exit(0);
  }

  pid_t start_stopped_holder() {
    const pid_t holder = start([&] {
      if (!shared.lock.lock()) return;
      ::raise(SIGSTOP);
      shared.lock.unlock();
    });
    EXPECT_EQ(::waitpid(holder, nullptr, WUNTRACED), holder);
    return holder;
  }

  Mapping page = Mapping::of(create_shared_memory("lock", 4096).value()).value();
  Shared& shared = *new (page.data()) Shared;
};

TEST_F(ASharedLock, ExcludesOtherProcesses) {
  constexpr int rounds = 200'000;
  const auto count = [&] {
    for (int round = 0; round < rounds && shared.lock.lock(); ++round) {
      shared.total = shared.total + 1;
      shared.lock.unlock();
    }
  };
  const std::array children{start(count), start(count)};
  count();
  for (const pid_t child : children) EXPECT_EQ(::waitpid(child, nullptr, 0), child);
  EXPECT_EQ(shared.total, 3 * rounds);
}

TEST_F(ASharedLock, WaitsForAHolderThatIsStopped) {
  const pid_t holder = start_stopped_holder();
  std::future<bool> taken = std::async(std::launch::async, [&] { return shared.lock.lock(); });
  EXPECT_EQ(taken.wait_for(200ms), std::future_status::timeout);
  ::kill(holder, SIGCONT);
  EXPECT_TRUE(taken.get());
  EXPECT_EQ(::waitpid(holder, nullptr, 0), holder);
}

TEST_F(ASharedLock, BreaksForGoodWhenItsHolderDiesEvenIfNobodyReapsIt) {
  const pid_t holder = start_stopped_holder();
  ::kill(holder, SIGKILL);
  EXPECT_FALSE(shared.lock.lock());
  EXPECT_EQ(::waitpid(holder, nullptr, 0), holder);
  EXPECT_FALSE(shared.lock.lock());
}

}  // namespace
}  // namespace weft
