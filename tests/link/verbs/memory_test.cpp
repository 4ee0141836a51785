// The registration cache, bounce buffers, and what an operation costs.

#include <seccomp.h>
#include <sys/mman.h>
#include <unistd.h>

#include "link/verbs/fixture.hpp"
#include "link/verbs/memory.hpp"

namespace weft::link::verbs {
namespace {

using sim::payload;
using Verb = NativeAccess::Kind;

constexpr std::size_t size = 256 * kib;

std::byte* map_at(void* place, std::size_t length, int flags = MAP_PRIVATE) {
  flags |= MAP_ANONYMOUS | (place != nullptr ? MAP_FIXED : 0);
  return static_cast<std::byte*>(::mmap(place, length, PROT_READ | PROT_WRITE, flags, -1, 0));
}

// On a real device, a stale registration shows as old data. The fake has no pages, so there only the count
// shows it.
class Cache : public Connected {
 protected:
  Cache() { EXPECT_TRUE(is_available || is_fake(GetParam())); }

  /// How many registrations it takes to send new data from there.
  std::uint64_t cost_of_sending(std::byte* start, std::size_t length = size) {
    const Blob data = payload(++seed_, length);
    std::ranges::copy(data, start);
    const std::uint64_t before = ours.registrations;
    EXPECT_TRUE(carry({start, length}) == data) << "other data has arrived";
    return ours.registrations - before;
  }

  const bool is_available = MappingWatch::of_this_process() != nullptr;
  const std::uint64_t again = is_available ? 0 : 1;

 private:
  std::uint64_t seed_ = 0;
};

TEST_P(Cache, ServesABufferAndItsPartsUntilItsPagesChangeInAnyWay) {
  std::byte* const start = map_at(nullptr, size);
  std::byte* const elsewhere = map_at(nullptr, size);
  const std::vector<std::function<void()>> changes{
      [&] { ::munmap(start, size), map_at(start, size); },
      [&] { map_at(start + size / 2, 4 * kib); },
      [&] { ::madvise(start, 4 * kib, MADV_DONTNEED); },
      [&] { ::mremap(elsewhere, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, start), map_at(elsewhere, size); },
      [&] { ::mremap(start, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, elsewhere), map_at(start, size); },
      [&] { ::mremap(start, size, size / 2, 0), map_at(start + size / 2, size / 2); }};
  EXPECT_EQ(cost_of_sending(start), 1);
  for (std::size_t change = 0; change < changes.size(); ++change) {
    EXPECT_EQ(cost_of_sending(start), again) << change;
    EXPECT_EQ(cost_of_sending(start + 100, size / 2), again) << change;
    changes[change]();
    EXPECT_EQ(cost_of_sending(start), 1) << change;
  }
  ::munmap(start, size);
  ::munmap(elsewhere, size);
}

TEST_P(Cache, NeverSendsWhatWasFreed) {
  for (const std::size_t length : {100 * kib, 2 * mib, 100 * kib, 2 * mib, 2 * mib}) {
    Blob memory(length);
    cost_of_sending(memory.data(), length);
  }
}

TEST_P(Cache, NoticesOneChangeAmongMoreThanItCanList) {
  std::byte* const start = map_at(nullptr, 2 * size);
  EXPECT_EQ(cost_of_sending(start), 1);
  ::madvise(start, size, MADV_DONTNEED);
  for (int other = 0; other < 300; ++other) ::madvise(start + size, size, MADV_DONTNEED);
  std::ranges::copy(payload(9, size), start);
  const std::uint64_t before = ours.registrations;
  ASSERT_TRUE(near.connection->send_body(payload(0, 24), {start, size}));
  EXPECT_EQ(ours.registrations, before + 1);
  rig.until([&] { return !near.connection->holds_body(); });
  EXPECT_TRUE(sim::is_payload(far.heard.back(), 9, size));
  ::munmap(start, 2 * size);
}

TEST_P(Cache, LeavesAMappingInOnePieceForMremap) {
  std::byte* const start = map_at(nullptr, 3 * size);
  EXPECT_EQ(cost_of_sending(start + size), 1);
  void* const moved = ::mremap(start, 3 * size, 64 * size, MREMAP_MAYMOVE);
  ASSERT_NE(moved, MAP_FAILED);
  ::munmap(moved, 64 * size);
}

TEST_P(Cache, KeepsNoSharedMemoryWhosePagesAnotherProcessCouldTake) {
  std::byte* const start = map_at(nullptr, size, MAP_SHARED);
  for (int time = 0; time < 2; ++time) EXPECT_EQ(cost_of_sending(start), 1);
  ::munmap(start, size);
}

TEST_P(Cache, IsBoundedAndDropsTheLeastRecentlyUsed) {
  constexpr std::size_t piece = 12 * kib;
  constexpr std::size_t whole = (Memory::most_cached + 1) * piece;
  std::byte* const start = map_at(nullptr, whole);
  for (std::size_t offset = 0; offset < whole; offset += piece)
    ASSERT_EQ(cost_of_sending(start + offset, piece), 1);
  EXPECT_EQ(cost_of_sending(start + piece, piece), again);
  EXPECT_EQ(cost_of_sending(start, piece), 1);
  EXPECT_EQ(cost_of_sending(start + piece, piece), again);
  ::munmap(start, whole);
}

using CacheDeathTest = OnFake;

TEST_F(CacheDeathTest, WithoutUserfaultfdNothingIsCached) {
  const auto registrations_for_three_sends = [] {
    scmp_filter_ctx filter = ::seccomp_init(SCMP_ACT_ALLOW);
    ::seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), SCMP_SYS(userfaultfd), 0);
    ::seccomp_load(filter);
    Rig rig("verbs_mlx5_to_mlx5");
    Station& here = rig.add();
    Connection& connection = *rig.connect(here, rig.add()).first->connection;
    const Blob body(size);
    for (int time = 0; time < 3 && connection.send_body(payload(0, 24), body); ++time)
      rig.until([&] { return !connection.holds_body(); });
    return static_cast<int>(counters_of(*here.link).registrations);
  };
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(::_exit(registrations_for_three_sends()), testing::ExitedWithCode(3), "");
}

using LittleLockedMemory = OnKind;

TEST_P(LittleLockedMemory, MeansBounceBuffersAndOneWarningForEachLink) {
  cards.lockable = 64 * kib;
  testing::internal::CaptureStderr();
  Rig rig(GetParam());
  Station& here = rig.add();
  Station& there = rig.add();
  const std::pair sides = rig.connect(here, there);
  Blob body = payload(1, 1 * mib);
  for (int time = 0; time < 2; ++time) {
    rig.until([&] { return sides.first->connection->send_body(payload(0, 24), body); });
    rig.until([&] { return sides.second->heard.size() == 2; });
    EXPECT_EQ(std::exchange(sides.second->heard, {}).back(), body);
    EXPECT_EQ(there.link->register_memory(body, true), 0);
  }
  const std::string said = testing::internal::GetCapturedStderr();
  EXPECT_EQ(std::ranges::count(said, '\n'), 2) << said;
  EXPECT_THAT(said, testing::HasSubstr("bounce buffers"));
  EXPECT_EQ(counters_of(*here.link).bytes_bounced, 2 * body.size());
}

TEST_P(LittleLockedMemory, ThatOnlyTheReaderLacksIsMetByReadingInPieces) {
  Rig rig(GetParam());
  Station& here = rig.add();
  Station& there = rig.add();
  const std::pair sides = rig.connect(here, there);
  Blob body = payload(1, 1 * mib + 1);
  Blob region(body.size());
  const std::uint64_t key = here.link->register_memory(region, true);
  ASSERT_TRUE(sides.first->connection->send_body(payload(0, 24), body));
  cards.lockable = cards.locked;
  cards.breaking_request = cards.requests + (cards.requests_to_next_break = 50);
  Blob copy(body.size());
  ASSERT_TRUE(sides.second->connection->start_native({Verb::put, key, 0, body.size(), body.data()}));
  ASSERT_TRUE(sides.second->connection->start_native({Verb::get, key, 0, body.size(), nullptr, copy.data()}));
  rig.until([&] { return sides.second->heard.size() == 2 && sides.second->native_outcomes.size() == 2; });
  EXPECT_TRUE(sides.second->heard.back() == body && region == body && copy == body);
  EXPECT_GE(counters_of(*there.link).bytes_bounced, 3 * body.size());
  here.link->deregister_memory(key);
}

TEST_P(LittleLockedMemory, IsNotUsedUpByBusyPeersAndRegionsSoMorePeersCanConnect) {
  cards.lockable = 8 * mib;
  Blob memory(1 * mib);
  Rig rig(GetParam());
  Station& here = rig.add();
  for (int peer = 0; peer < 6; ++peer) {
    const auto [near, far] = rig.connect(here, rig.add());
    for (int burst = 0; burst < 8; ++burst) {
      const std::size_t count = Rig::fill(*near, 8000);
      rig.until([count, side = far] { return side->heard.size() == count; });
      far->heard.clear();
      rig.idle();
    }
  }
  EXPECT_NE(here.link->register_memory(memory, true), 0) << "credit has left room for regions";
  while (here.link->register_memory(MutableBytes(memory).first(16 * kib), true) != 0) {
  }
  Station& late = rig.add();
  const std::pair sides = rig.connect(late, here);
  rig.until([&] { return sides.first->connection->send_body(payload(0, 24), memory); });
  rig.until([&] { return sides.second->heard.size() == 2; });
  EXPECT_TRUE(sides.second->heard.back() == memory);
}

using NewPair = Connected;

TEST_P(NewPair, ThatNeedsTheCachesRoomKeepsItsInlineSize) {
  const Blob body(size);
  ASSERT_TRUE(far.connection->send_body(payload(0, 24), body));
  rig.until([&] { return !far.connection->holds_body(); });
  rig.idle();
  cards.room_for_pair = MappingWatch::of_this_process() != nullptr ? 4 * kib : 0;
  cards.lockable = cards.locked;
  cards.breaking_request = cards.requests + 1;
  rig.send(near, payload(0, 8));
  rig.until([&] { return !far.heard.empty(); });
  rig.idle();
  const std::uint64_t before = theirs.inlined;
  rig.send(far, payload(0, 240));  // With its headers, 256 bytes.
  EXPECT_EQ(theirs.inlined, before + 1);
}

TEST(Forks, ArePreparedForUnlessTheLibrarySaysThatThereIsNoNeed) {
  const auto is_prepared = [](ibv_fork_status (*status)()) {
    static int calls = 0;
    const int before = calls;
    prepare_for_forks(status, [] { return ++calls; });
    return calls != before;
  };
  EXPECT_TRUE(is_prepared(nullptr));
  EXPECT_TRUE(is_prepared([] { return IBV_FORK_DISABLED; }));
  EXPECT_FALSE(is_prepared([] { return IBV_FORK_ENABLED; }));
  EXPECT_FALSE(is_prepared([] { return IBV_FORK_UNNEEDED; }));
}

// docs/rdma.md has these figures.
class Costs : public Connected {
 protected:
  struct Cost {
    std::uint64_t requests, posts, signalled, inlined, bounced;
    bool operator==(const Cost&) const = default;
    friend std::ostream& operator<<(std::ostream& out, const Cost& cost) {
      return out << cost.requests << ", " << cost.posts << ", " << cost.signalled << ", " << cost.inlined
                 << ", " << cost.bounced;
    }
  };

  /// At both ends together.
  Cost cost_of(FunctionRef<void()> operation) {
    const auto total = [&](std::uint64_t Counters::* count) { return ours.*count + theirs.*count; };
    const auto since = [&](const Cost& start) {
      return Cost{total(&Counters::work_requests) - start.requests, total(&Counters::posts) - start.posts,
                  total(&Counters::signalled) - start.signalled, total(&Counters::inlined) - start.inlined,
                  total(&Counters::bytes_bounced) - start.bounced};
    };
    rig.idle();
    const Cost before = since({});
    operation();
    rig.idle();
    return since(before);
  }

  const bool is_iwarp = details_of(*here.link).find("iWARP") != std::string::npos;
};

TEST_P(Costs, OfMessages) {
  const auto round_trips = [&] {
    for (int trip = 0; trip < 640; ++trip) {
      for (Side* from : {&near, &far}) {
        rig.send(*from, payload(0, 32));
        rig.until([&] { return !std::exchange((from == &near ? far : near).heard, {}).empty(); });
      }
    }
  };
  const std::uint64_t signals =
      GetParam() == "verbs_iwarp_to_iwarp" ? 40 : 20;  // Its send queue is half as deep.
  EXPECT_EQ(cost_of(round_trips), (Cost{1280, 1280, signals, 1280, 0}));
  const auto burst = [&] {
    for (int frame = 0; frame < 400; ++frame) ASSERT_TRUE(near.try_send(payload(0, 32), Delivery::held));
  };
  EXPECT_EQ(cost_of(burst), (Cost{2, 1, 0, 0, 0}));
  EXPECT_EQ(far.heard.size(), 400);
}

TEST_P(Costs, OfABody) {
  const Blob body(1 * mib);
  EXPECT_EQ(cost_of([&] { carry(body); }), (Cost{3, 3, 1, 2, 0}));
}

TEST_P(Costs, OfNativeAccesses) {
  Blob region(1 * mib);
  Blob own(1 * mib);
  const std::uint64_t key = there.link->register_memory(region, true);
  const auto cost = [&](Verb verb, std::size_t length) {
    return cost_of([&] { EXPECT_EQ(access({verb, key, 0, length, own.data(), own.data()}), Errc::ok); });
  };
  const std::uint64_t put = is_iwarp ? 2 : 1;
  EXPECT_EQ(cost(Verb::get, 8), (Cost{2, 2, 2, 0, 8})) << "with the look at the directory";
  EXPECT_EQ(cost(Verb::get, 8), (Cost{1, 1, 1, 0, 8}));
  EXPECT_EQ(cost(Verb::get, 1 * mib), (Cost{1, 1, 1, 0, 0}));
  EXPECT_EQ(cost(Verb::put, 8), (Cost{put, 1, 1, 1, 0}));
  EXPECT_EQ(cost(Verb::put, 4 * kib), (Cost{put, 1, 1, 0, 4 * kib}));
  EXPECT_EQ(cost(Verb::put, 1 * mib), (Cost{put, 1, 1, 0, 0}));
  there.link->deregister_memory(key);
}

INSTANTIATE_TEST_SUITE_P(, Cache, testing::ValuesIn(kinds_or({"verbs_mlx5_to_mlx5"})), by_kind);
INSTANTIATE_TEST_SUITE_P(, LittleLockedMemory, testing::ValuesIn(fake_kinds), by_kind);
INSTANTIATE_TEST_SUITE_P(, NewPair, testing::Values("verbs_mlx5_to_mlx5"), by_kind);
INSTANTIATE_TEST_SUITE_P(, Costs, testing::ValuesIn(kinds_or({"verbs_mlx5_to_e810", "verbs_iwarp_to_iwarp"})),
                         by_kind);

}  // namespace
}  // namespace weft::link::verbs
