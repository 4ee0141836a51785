// An access that cannot be done ends once, with the cause. The owner's memory is untouched, and it serves on.

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "base/shared_memory.hpp"
#include "fabric/remote/arena.hpp"
#include "fabric/remote/scarcity.hpp"
#include "support/memory_cap.hpp"

namespace weft::fabric {
namespace {

using sim::Cluster;

class Refusals : public SetupTest {
 protected:
  /// One of each kind, short and long, that ends at `end`.
  static std::vector<Ask> writes_up_to(std::uint64_t end) {
    Ask noticed = put(end - 8, payload(1, 8));
    noticed.notice = 1;
    return {put(end - 8, payload(1, 8)),
            put(end - 200 * kib, payload(1, 200 * kib)),
            noticed,
            add(end - 8, 1),
            add(end - 200 * kib, 1, 25 * kib),
            {.target = {end - 100'008, 8, 1000, 101}, .source = payload(1, 808)},
            {Kind::compare_swap, {end - 8, 8}, blob_of(1UL, 2UL), {}, Element::uint64}};
  }

  void expect_refused(const RemoteRegion& region, const Ask& ask, Errc why) {
    EXPECT_EQ(run(region, ask).outcome, why);
    if (ask.kind != Kind::put && ask.kind != Kind::update) return;
    for (const int from : {1, 2}) {
      EXPECT_EQ(finish(post(from, region, unconfirmed(ask))), Errc::ok);
      EXPECT_EQ(flush(from, other.region), Errc::ok);
      EXPECT_EQ(flush(from, region), why);
      EXPECT_EQ(flush(from), Errc::ok);
    }
  }

  void TearDown() override {
    for (const Exposed& exposed : regions)
      EXPECT_TRUE(sim::is_payload(exposed.bytes, 0, exposed.bytes.size()));
    EXPECT_FALSE(cluster[0].probe({static_cast<std::uint64_t>(memory.region.key), 1, 0, any_source}));
    for (const std::uint64_t value : {1, 2}) {
      EXPECT_EQ(run(other.region, put(0, blob_of(value))).outcome, Errc::ok);
      EXPECT_EQ(other.word(0), value);
    }
  }

  Exposed& memory = expose(256 * kib);
  Exposed& other = expose(8);
};

TEST_P(Refusals, TheInitiatorSeesWhatIsOutOfRangeOrMakesNoSense) {
  for (const Ask& ask : writes_up_to(memory.bytes.size() + 8))
    EXPECT_EQ(run(memory.region, ask).outcome, Errc::out_of_range);
  for (const Span span : {Span{UINT64_MAX, 2}, Span{8, 1, -5, 3}, Span{0, 1, INT64_MAX, 4}, Span{0, 8, 8, 0}})
    EXPECT_EQ(run(memory.region, {.target = span, .source = Blob(8)}).outcome, Errc::out_of_range);
  for (const Ask& ask : {Ask{.target = {0, 9}, .source = Blob(8)},
                         Ask{Kind::update, {0, 12}, Blob(12), Operator::sum, Element::int64},
                         Ask{Kind::update, {0, 8}, Blob(8), Operator::bxor, Element::float64},
                         Ask{Kind::compare_swap, {0, 16}, Blob(32), {}, Element::int64},
                         Ask{.kind = Kind::get, .target = {0, 8}, .notice = 1}, watch(0, 0)}) {
    EXPECT_EQ(run(memory.region, ask).outcome, Errc::invalid);
  }
}

TEST_P(Refusals, TheOwnerDoesNotBelieveAForgedSize) {
  RemoteRegion forged = memory.region;
  forged.size = UINT64_MAX;
  for (const Ask& ask : writes_up_to(memory.bytes.size() + 8))
    expect_refused(forged, ask, Errc::out_of_range);
  expect_refused(forged, get(8, memory.bytes.size()), Errc::out_of_range);
  expect_refused(forged, put(UINT64_MAX - 8, Blob(8)), Errc::out_of_range);
}

TEST_P(Refusals, AStaleKeyFindsNothingEvenIfItsSlotIsInUseAgain) {
  EXPECT_TRUE(cluster[0].withdraw(memory.region.key));
  EXPECT_FALSE(cluster[0].withdraw(memory.region.key));
  expose(memory.bytes.size());
  for (const Ask& ask : writes_up_to(memory.bytes.size()))
    expect_refused(memory.region, ask, Errc::stale_key);
  expect_refused(memory.region, get(0, 100 * kib), Errc::stale_key);
  expect_refused(memory.region, watch(0, 0), Errc::stale_key);
}

TEST_P(Refusals, AReadOnlyRegionIsOnlyRead) {
  const Exposed& fixed = expose(256 * kib, {.is_writable = false});
  for (const Ask& ask : writes_up_to(fixed.bytes.size())) expect_refused(fixed.region, ask, Errc::denied);
  EXPECT_TRUE(run(fixed.region, get(0, fixed.bytes.size())).fetched == fixed.bytes);
  EXPECT_TRUE(
      run(fixed.region, {Kind::update, {0, 256 * kib}, {}, Operator::no_op, Element::int64, true}).fetched ==
      fixed.bytes);
}

TEST_P(Refusals, ThoseOfVeryManyRegionsAreStillReported) {
  for (std::uint64_t key = 1; key < 3000; ++key) post(1, {RegionKey{key}, 8}, unconfirmed(put(0, Blob(8))));
  EXPECT_EQ(flush(1, {RegionKey{2999}}), Errc::stale_key);
  EXPECT_EQ(flush(1), Errc::stale_key);
  EXPECT_EQ(flush(1), Errc::ok);
}

TEST_P(Refusals, ARegionWithdrawnInMidGetIsNotReadAgain) {
  for (const int from : {1, 2}) {
    auto passing = std::make_unique<Blob>(32 * mib);
    const RemoteRegion region = cluster[0].expose(*passing).value();
    const Posted& read = post(from, region, {.kind = Kind::get, .target = {0, 16 * mib, 16 * mib, 2}});
    until([&] { return read.answered != 0; });
    cluster[0].withdraw(region.key);
    passing.reset();
    EXPECT_EQ(finish(read), Errc::stale_key);
  }
}

TEST_P(Refusals, ARegionWithdrawnAtAnyStepOfALongPutOrGetIsNotTouchedAgain) {
  const std::size_t size = is_simulated() ? 120 * kib : 12 * mib;
  const Blob before = payload(1, size);
  const Blob after(size);
  for (const Ask& ask : {put(0, payload(2, size)), get(0, size)}) {
    for (const int steps : {0, 2, 3, 5, 9, 14, 22, 35, 60}) {
      Blob passing = before;
      const RemoteRegion region = cluster[0].expose(passing).value();
      const Posted& access = post(2, region, ask);
      for (int step = 0; step < steps; ++step) cluster.turn(step % 2 * 2);
      cluster[0].withdraw(region.key);
      const bool is_whole = passing == ask.source;
      std::ranges::fill(passing, std::byte{});
      const Errc outcome = finish(access);
      EXPECT_TRUE(passing == after) << steps;
      if (outcome != Errc::stale_key) {
        EXPECT_TRUE(outcome == Errc::ok && (ask.kind == Kind::put ? is_whole : access.fetched == before))
            << steps;
      }
    }
  }
}

TEST_P(Refusals, AFetchThatTheOwnerHasNoRoomToAnswerIsNotBegun) {
  const Posted& update = post(1, memory.region, add(0, 1, 25 * kib));
  while (!update.is_done()) {
    cluster.turn(1);
    const Scarcity scarcity(256 * kib);
    cluster.turn(0);
  }
  EXPECT_EQ(finish(update), Errc::no_memory);
}

TEST_P(Refusals, AGuardWhoseHolderWasKilledRefusesEveryUpdate) {
  const Mapping page = Mapping::of(create_shared_memory("guard", 4096).value()).value();
  auto* guard = new (page.data()) SharedLock;
  const Exposed& guarded = expose(200 * kib, {.guard = guard});
  EXPECT_EQ(run(guarded.region, add(0, 0)).outcome, Errc::ok);
  const pid_t holder = ::fork();
  if (holder == 0) ::_exit(guard->lock() ? ::kill(::getpid(), SIGKILL) : 1);
  int status = 0;
  ASSERT_EQ(::waitpid(holder, &status, 0), holder);
  ASSERT_TRUE(WIFSIGNALED(status));
  expect_refused(guarded.region, add(0, 1), Errc::peer_failed);
  expect_refused(guarded.region, add(0, 1, 25 * kib), Errc::peer_failed);
}

INSTANTIATE_TEST_SUITE_P(, Refusals, testing::ValuesIn(every_setup()), setup_name);

class Endings : public testing::TestWithParam<std::string> {
 protected:
  /// Calls `end` after ever more turns of a mixed load, until that is too late to matter.
  static void at_every_step(FunctionRef<void(Arena&)> end, FunctionRef<void(Arena&, const Exposed&)> judge) {
    for (int steps = 0, seed = 1, done_in_time = 0; done_in_time < 2; steps += 1 + steps / 8, ++seed) {
      Arena arena(options_for(GetParam(), seed));
      const Exposed& memory = arena.expose(400 * kib);
      const Exposed& flags = arena.expose(8, {.is_watchable = true});
      for (const int from : {1, 2}) {
        Ask fenced = unconfirmed(put(from * 8, blob_of(7UL)));
        fenced.is_fenced = true;
        for (const Ask& ask :
             {get(0, 300 * kib), add(64, 1), put(kib, Blob(300 * kib)), add(64, 1, 1000), fenced})
          arena.post(from, memory.region, ask);
      }
      const Posted& last = arena.accesses.back();
      arena.post(1, flags.region, watch(0, 1));
      for (int step = 0; step < steps; ++step) arena.cluster.step();
      done_in_time += last.is_done() ? 1 : 0;
      end(arena);
      for (const Posted& access : arena.accesses) arena.finish(access);
      judge(arena, memory);
    }
  }

  static void expect_outcomes(const Arena& arena, std::initializer_list<Errc> possible) {
    for (const Posted& access : arena.accesses)
      EXPECT_EQ(std::ranges::count(possible, access.outcome), 1) << access.outcome;
  }
};

TEST_P(Endings, TheOwnersDeathEndsEveryAccess) {
  at_every_step(
      [](Arena& arena) {
        arena.cluster.kill(0);
        arena.regions.clear();
      },
      [](Arena& arena, const Exposed& /*gone*/) {
        expect_outcomes(arena, {Errc::ok, Errc::peer_failed, Errc::unreachable});
        EXPECT_NE(arena.flush(1), Errc::ok);
      });
}

TEST_P(Endings, TheOwnersCloseEndsEveryAccess) {
  at_every_step([](Arena& arena) { arena.cluster.close(0); },
                [](Arena& arena, const Exposed& /*memory*/) {
                  expect_outcomes(arena, {Errc::ok, Errc::peer_closed, Errc::unreachable});
                  arena.until([&] { return arena.cluster.has_closed(0); });
                });
}

TEST_P(Endings, AnInitiatorsDeathLeavesTheOwnerServingOthers) {
  at_every_step([](Arena& arena) { arena.cluster.kill(1); },
                [](Arena& arena, const Exposed& memory) {
                  EXPECT_EQ(arena.finish(arena.post(2, arena.regions[1].region, put(0, blob_of(1UL)))),
                            Errc::ok);
                  EXPECT_EQ(memory.word(16), 7);
                });
}

TEST_P(Endings, AnInitiatorsCloseFinishesAllButItsWatches) {
  at_every_step(
      [](Arena& arena) { arena.cluster.close(1); },
      [](Arena& arena, const Exposed& memory) {
        for (const Posted& access : arena.accesses)
          EXPECT_EQ(access.outcome, access.kind == Kind::watch ? Errc::peer_closed : Errc::ok);
        arena.until([&] { return arena.cluster[0].failure_of(Cluster::peer(1)).code == Errc::peer_closed; });
        EXPECT_EQ(memory.word(8), 7);
      });
}

INSTANTIATE_TEST_SUITE_P(, Endings, testing::ValuesIn(every_setup()), setup_name);

// Only the simulated link lets a test say what no engine would.
struct BrokenPeer : Arena {
  explicit BrokenPeer(std::uint64_t seed = 1) : Arena(options_for("emulated", seed)) {
    cluster.connect(1, 0);
  }

  void say(int from, int to, const Blob& frame) {
    cluster.network().inject(Cluster::id(from), Cluster::id(to), frame);
  }
  [[nodiscard]] RequestHeader header(Request request, unsigned flags, unsigned size) const {
    return {FrameKind::request, request, Operator::sum, Element::uint64, flags, size, memory.region.key, 0};
  }
  void expect_only_its_end() {
    cluster.settle();
    EXPECT_EQ(cluster[0].failure_of(Cluster::peer(1)).code, Errc::peer_failed);
    EXPECT_EQ(flush(1), Errc::peer_failed);
    EXPECT_TRUE(sim::is_payload(post_and_finish(get(0, kib)).fetched, 0, kib));
  }
  const Posted& post_and_finish(const Ask& ask) {
    const Posted& access = post(2, memory.region, ask);
    finish(access);
    return access;
  }

  Exposed& memory = expose(kib, {.is_watchable = true});
};

constexpr unsigned asks = RequestHeader::is_last | RequestHeader::wants_reply;

TEST(MalformedFrames, ARequestEndsOnlyItsConnection) {
  for (std::size_t index = 0; index < 8; ++index) {
    BrokenPeer broken;
    const std::array frames{blob_of(broken.header(Request::put, asks, 16), 1UL),
                            blob_of(broken.header(Request::put, asks, 4), 1UL),
                            blob_of(broken.header(Request::put, asks | RequestHeader::has_shape, 8), 1UL),
                            blob_of(broken.header(Request::update, asks, 16), 1UL),
                            blob_of(broken.header(Request::update, RequestHeader::fetches, 8), 1UL),
                            blob_of(broken.header(Request::compare_swap, asks, 8), 1UL),
                            blob_of(broken.header(Request::watch, asks, 0), 1UL),
                            blob_of(broken.header(Request{99}, asks, 8), 1UL)};
    broken.say(1, 0, frames.at(index));
    broken.expect_only_its_end();
  }
}

TEST(MalformedFrames, AskingForMoreRepliesThanAllowedEndsTheConnection) {
  const test::MemoryCap cap(32);
  for (const Request request : {Request::flush, Request::update, Request::watch}) {
    BrokenPeer broken;
    RequestHeader header = broken.header(request, asks | RequestHeader::fetches, kib);
    header.op = Operator::no_op;
    const Blob frame =
        request == Request::watch ? blob_of(header, WatchRequest{.value = 1}) : blob_of(header);
    for (std::size_t count = 0; count <= most_watches; ++count) broken.say(1, 0, frame);
    broken.idle(0);
    broken.expect_only_its_end();
    EXPECT_TRUE(broken.cluster[0].failure_of(Cluster::peer(1)).message.starts_with("it broke the protocol"));
  }
}

TEST(MalformedFrames, AReplyCannotWritePastItsBufferOrEndAnAccessEarly) {
  for (const Blob& frame :
       {blob_of(ReplyHeader{.size = 16}, 1UL, 2UL), blob_of(ReplyHeader{.size = 4}, 1),
        blob_of(ReplyHeader{.size = 8}), blob_of(ReplyHeader{.verdict = Verdict{99}}),
        blob_of(ReplyHeader{.verdict = Verdict::denied}), blob_of(ReplyHeader{.kind = FrameKind::refused}),
        blob_of(ControlFrame{.kind = FrameKind::watched, .send = Ticket{1}})}) {
    BrokenPeer broken;
    const Posted& access = broken.post(1, broken.memory.region, add(0, 1));
    broken.idle(1);
    broken.say(0, 1, frame);
    broken.idle(1);
    EXPECT_EQ(access.outcome, Errc::peer_failed);
  }
}

TEST(MalformedFrames, RandomRequestsNeverReachPastTheRegion) {
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    BrokenPeer broken(seed);
    sim::Dice dice(seed);
    const auto number = [&] {
      return dice.one_of({0UL, 1UL, 8UL, 8UL, kib - 8, kib, 1UL << 61, 1UL << 63, -8UL});
    };
    for (int count = 0; count < 4; ++count) {
      RequestHeader header =
          broken.header(Request(dice.below(8)), dice.below(16), dice.one_of({0, 8, 8, 16}));
      header.offset = number();
      header.op = Operator(dice.below(operator_count + 1));
      header.element = Element(dice.below(32));
      const RequestShape shape{number(), static_cast<std::int64_t>(number()),
                               dice.one_of({0UL, 2UL, 1UL << 61})};
      if (shape.stride == 0 && shape.count > 2) continue;  // Lawful, and endless.
      const Blob frame =
          (header.flags & RequestHeader::has_shape) != 0 ? blob_of(header, shape) : blob_of(header);
      broken.say(1, 0, WireWriter().put_raw(frame).put_raw(Blob(dice.one_of({0, 8, 8, 16}))).take());
    }
    const Exposed& neighbour = broken.expose(kib);
    broken.cluster.settle();
    EXPECT_TRUE(sim::is_payload(neighbour.bytes, 0, kib));
    EXPECT_EQ(broken.post_and_finish(get(0, kib)).fetched, broken.memory.bytes);
  }
}

TEST(NoMemoryAtAll, EndsTheConnectionAndNotTheOwner) {
  BrokenPeer broken;
  for (int count = 0; count < 200; ++count) broken.post(1, broken.memory.region, watch(0, 1));
  while (broken.cluster[0].failure_of(Cluster::peer(1)).code == Errc::ok) {
    broken.cluster.turn(1);
    const Scarcity scarcity(4 * kib);
    broken.cluster.turn(0);
  }
  broken.expect_only_its_end();
}

}  // namespace
}  // namespace weft::fabric
