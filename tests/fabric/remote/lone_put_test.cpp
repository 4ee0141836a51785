// Where puts come one to a flush, the put itself asks for the reply, and the flush sends nothing.

#include "fabric/remote/arena.hpp"

namespace weft::fabric {
namespace {

using sim::Cluster;

void put_word(Arena& arena, const RemoteRegion& region, std::uint64_t offset, std::uint64_t value) {
  arena.until(
      [&] { return arena.cluster[1].try_put(Cluster::peer(0), region, offset, Buffer::of(&value, 8)); });
}

// The next short put of engine 1 carries its flush.
void fall_into_step(Arena& arena, const RemoteRegion& region) {
  put_word(arena, region, 0, 0);
  ASSERT_EQ(arena.flush(1), Errc::ok);
}

class ALonePut : public SetupTest {
 protected:
  void SetUp() override { fall_into_step(*this, memory.region); }

  Exposed& memory = expose(16);
};

TEST_P(ALonePut, IsFlushedOnlyOnceItHasLanded) {
  for (std::uint64_t value = 1; value < 20; ++value) {
    put_word(*this, memory.region, 0, value);
    const Posted& flush = post(1, {}, {.kind = Kind::flush});
    idle(1);
    EXPECT_FALSE(flush.is_done());
    EXPECT_EQ(finish(flush), Errc::ok);
    EXPECT_EQ(memory.word(0), value);
  }
}

TEST_P(ALonePut, LeavesItsFlushNothingToAsk) {
  put_word(*this, memory.region, 0, 1);
  idle();
  EXPECT_TRUE(post(1, {}, {.kind = Kind::flush}).is_done());
  EXPECT_EQ(memory.word(0), 1);
}

TEST_P(ALonePut, DoesNotAnswerForAPutThatFollowsAfterAll) {
  put_word(*this, memory.region, 0, 1);
  idle();
  put_word(*this, memory.region, 8, 2);
  const Posted& flush = post(1, {}, {.kind = Kind::flush});
  idle(1);
  EXPECT_FALSE(flush.is_done());
  EXPECT_EQ(finish(flush), Errc::ok);
  EXPECT_EQ(memory.word(8), 2);
}

TEST_P(ALonePut, KeepsItsReplyApartFromThoseOfLaterAccesses) {
  put_word(*this, memory.region, 0, 5);
  const Posted& sum = post(1, memory.region, add(0, 1));
  const Posted& read = post(1, memory.region, get(0, 8));
  EXPECT_EQ(finish(read), Errc::ok);
  EXPECT_EQ(std::pair(sum.fetched, read.fetched), std::pair(blob_of(5UL), blob_of(6UL)));
}

// An unlock is such an access, and would take a second round trip.
TEST_P(ALonePut, DoesNotHoldUpAFencedAccess) {
  put_word(*this, memory.region, 0, 1);
  Ask fenced = unconfirmed(put(8, blob_of(2UL)));
  fenced.is_fenced = true;
  const Posted& next = post(1, memory.region, fenced);
  idle(1);
  EXPECT_TRUE(next.is_done());
  EXPECT_EQ(flush(1), Errc::ok);
  EXPECT_EQ(memory.bytes, blob_of(1UL, 2UL));
}

TEST_P(ALonePut, IsRefusedByTheFlushOfItsRegionAndOnlyOnce) {
  const Exposed& fixed = expose(8, {.is_writable = false});
  put_word(*this, fixed.region, 0, 1);
  EXPECT_EQ(finish(post(1, memory.region, get(0, 8))), Errc::ok);
  EXPECT_EQ(flush(1, memory.region), Errc::ok);
  EXPECT_EQ(flush(1, fixed.region), Errc::denied);
  EXPECT_EQ(flush(1), Errc::ok);

  fall_into_step(*this, memory.region);
  put_word(*this, fixed.region, 0, 1);
  EXPECT_EQ(flush(1), Errc::denied);
  EXPECT_TRUE(sim::is_payload(fixed.bytes, 0, 8));
}

TEST_P(ALonePut, FailsItsFlushIfTheOwnerDiesFirst) {
  put_word(*this, memory.region, 0, 1);
  const Posted& flush = post(1, {}, {.kind = Kind::flush});
  cluster.kill(0);
  EXPECT_EQ(finish(flush), Errc::peer_failed);
}

// A link that puts by itself has no short put.
INSTANTIATE_TEST_SUITE_P(, ALonePut, testing::Values("shm", "tcp", "no_put", "emulated"), setup_name);

TEST(MalformedFrames, TheReplyToALonePutHasNoDataAndEndsIt) {
  for (const Blob& frame :
       {blob_of(ReplyHeader{.size = 8}), blob_of(ReplyHeader{}, 1UL), blob_of(ReplyHeader{.ends_request = 0}),
        blob_of(ReplyHeader{.verdict = Verdict{99}})}) {
    Arena arena(options_for("emulated"));
    const Exposed& memory = arena.expose(8);
    arena.cluster.connect(1, 0);
    ASSERT_EQ(arena.flush(1), Errc::ok);
    fall_into_step(arena, memory.region);
    put_word(arena, memory.region, 0, 1);
    const Posted& flush = arena.post(1, {}, {.kind = Kind::flush});
    arena.cluster.network().inject(Cluster::id(0), Cluster::id(1), frame);
    arena.idle(1);
    EXPECT_EQ(flush.outcome, Errc::peer_failed);
  }
}

}  // namespace
}  // namespace weft::fabric
