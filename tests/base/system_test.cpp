#include <fmt/core.h>
#include <gtest/gtest.h>
#include <sched.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include <thread>

#include "base/biased_lock.hpp"
#include "base/home_cpu.hpp"
#include "base/key.hpp"
#include "base/poller.hpp"
#include "base/shared_memory.hpp"
#include "base/unix_socket.hpp"
#include "sim/message.hpp"

namespace weft {
namespace {

using namespace std::chrono_literals;

TEST(BiasedLock, ExcludesEveryMixOfFavouritesAndGuests) {
  constexpr int threads = 12;  // More than the lock has seats.
  constexpr int rounds = 3000;
  BiasedLock lock;
  volatile long total = 0;
  std::vector<std::thread> workers(threads);
  for (int index = 0; index < threads; ++index) {
    workers[index] = std::thread([&, index] {
      for (int round = 0; round < rounds; ++round) {
        const BiasedLock::Hold hold = index % 4 == 3 ? lock.lock_as_guest() : lock.lock();
        const long before = total;
        if (round % 500 == 499) ::usleep(50);  // Lets the others find the lock held.
        total = before + 1;
        lock.unlock(hold);
        if (round % 100 == 0) ::usleep(20);
      }
    });
  }
  for (std::thread& worker : workers) worker.join();
  EXPECT_EQ(total + 0, threads * rounds);
}

TEST(BiasedLock, AGuestWaitsForTheFavouriteWhoThenWinsTheFavourBack) {
  BiasedLock lock;
  lock.unlock(lock.lock());
  const BiasedLock::Hold hold = lock.lock();
  std::atomic<bool> entered{false};
  std::thread guest([&] {
    const BiasedLock::Hold guests = lock.lock_as_guest();
    entered = true;
    lock.unlock(guests);
  });
  std::this_thread::sleep_for(20ms);
  EXPECT_FALSE(entered);
  lock.unlock(hold);
  guest.join();

  lock.unlock(lock.lock());
  const BiasedLock::Hold again = lock.lock();
  EXPECT_EQ(again, hold);
  lock.unlock(again);
}

TEST(SharedMemory, IsZeroedSharedAndCannotShrink) {
  const Fd memory = create_shared_memory("test", 8192).value();
  const Mapping one = Mapping::of(memory).value();
  const Mapping other = Mapping::of(memory).value();
  EXPECT_NE(::ftruncate(memory.get(), 0), 0);
  ASSERT_EQ(one.size(), 8192);
  EXPECT_EQ(std::exchange(*one.at<int>(8188), 3), 0);
  EXPECT_EQ(*other.at<int>(8188), 3);
}

TEST(SharedMemory, ThatCouldShrinkIsNotMapped) {
  const Fd unsealed(::memfd_create("test", MFD_CLOEXEC));
  ASSERT_EQ(::ftruncate(unsealed.get(), 4096), 0);
  EXPECT_EQ(Mapping::of(unsealed).error().code, Errc::bad_frame);
  EXPECT_EQ(Mapping::of(Fd()).error().code, Errc::bad_frame);
}

TEST(SharedMemory, BeyondTheFileSizeLimitIsAnErrorAndNoSignal) {
  rlimit before{};
  ::getrlimit(RLIMIT_FSIZE, &before);
  const rlimit low{4096, before.rlim_max};
  ASSERT_EQ(::setrlimit(RLIMIT_FSIZE, &low), 0);
  const Result<Fd> memory = create_shared_memory("test", 8192);
  ::setrlimit(RLIMIT_FSIZE, &before);
  EXPECT_EQ(memory.error().message, "8192 bytes of shared memory exceed `ulimit -f`");
}

TEST(UnixSocket, KnowsItsPeerAndCarriesADescriptor) {
  const std::string name = fmt::format("weft/test/{:x}", make_random<std::uint64_t>());
  EXPECT_EQ(connect_unix(name).error().code, Errc::unreachable);
  const Fd listener = listen_unix(name).value();
  const Fd caller = connect_unix(name).value();
  const Fd accepted(::accept(listener.get(), nullptr, nullptr));
  EXPECT_EQ(same_user_peer(accepted.get()).value(), ::getpid());

  ASSERT_EQ(send_with_fd(caller.get(), bytes_of(7), create_shared_memory("test", 100).value().get()), 4);
  Blob bytes(10);
  Fd passenger;
  EXPECT_EQ(receive_with_fd(accepted.get(), bytes, passenger), 4);
  EXPECT_EQ(Mapping::of(passenger).value().size(), 100);
}

TEST(Poller, AWatcherMayRemoveAnotherThatIsAlsoReady) {
  struct Remover : Watcher {
    void on_ready(int /*fd*/) override {
      ++calls;
      for (const Fd& fd : ready) poller.forget(fd.get());
    }
    Poller poller = Poller::open().value();
    std::array<Fd, 2> ready{Fd(::eventfd(1, 0)), Fd(::eventfd(1, 0))};
    int calls = 0;
  } remover;
  for (const Fd& fd : remover.ready) ASSERT_TRUE(remover.poller.watch(fd.get(), remover));
  EXPECT_TRUE(remover.poller.dispatch());
  EXPECT_FALSE(remover.poller.dispatch());
  EXPECT_EQ(remover.calls, 1);
}

TEST(Bell, KeepsAnEarlyRingForOneSleep) {
  const Bell bell = Bell::open().value();
  const Fd readable(::eventfd(1, 0));
  bell.ring();
  bell.ring();
  EXPECT_EQ(bell.sleep(readable.get(), forever), Bell::Woken::by_bell);
  EXPECT_EQ(bell.sleep(readable.get(), forever), Bell::Woken::by_descriptor);
  EXPECT_EQ(bell.sleep(-1, 1ms), Bell::Woken::by_time);
  EXPECT_EQ(bell.sleep(-1, -1ms), Bell::Woken::by_time);
}

TEST(HomeCpu, NeighboursShareOneAndStayFreeToLeaveIt) {
  cpu_set_t allowed;
  ASSERT_EQ(::sched_getaffinity(0, sizeof allowed, &allowed), 0);
  std::vector<int> cpus;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &allowed)) cpus.push_back(cpu);
  }
  const int count = 3 * static_cast<int>(cpus.size());
  for (int index = 0; index < count; ++index) {
    int at_home = 0;  // The kernel may move us again at any moment.
    for (int attempt = 0; attempt < 20; ++attempt) {
      HomeCpu(index, count).go_back();
      at_home += ::sched_getcpu() == cpus[index / 3] ? 1 : 0;
    }
    EXPECT_GT(at_home, 10) << "process " << index;
  }
  cpu_set_t afterwards;
  ASSERT_EQ(::sched_getaffinity(0, sizeof afterwards, &afterwards), 0);
  EXPECT_TRUE(CPU_EQUAL(&allowed, &afterwards));
}

}  // namespace
}  // namespace weft
