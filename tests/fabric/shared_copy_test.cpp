#include "fabric/shared_copy.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <vector>

namespace weft::fabric {
namespace {

std::vector<std::byte> pattern(std::size_t size) {
  std::vector<std::byte> bytes(size);
  for (std::size_t at = 0; at < size; ++at) bytes[at] = static_cast<std::byte>(1 + at % 251);
  return bytes;
}

// Both the costs and the counts of copies are by loop.
std::array<int, 3> count_copies(CopyChooser& chooser, int copies, const std::array<float, 3>& costs) {
  std::array<int, 3> counts{};
  while (copies-- > 0) {
    const auto [loop, is_timed] = chooser.next();
    ++counts[static_cast<std::size_t>(loop)];
    if (is_timed) chooser.note(loop, costs[static_cast<std::size_t>(loop)]);
  }
  return counts;
}

// Returns how many of the copies went past the cache.
int copy_at_costs(CopyChooser& chooser, int copies, float plain, float past_cache) {
  return count_copies(chooser, copies, {plain, 0, past_cache})[2];
}

TEST(SharedCopy, EachLoopCopiesAnyLengthAtAnyAlignmentAndNoMore) {
  const std::vector<std::byte> source = pattern(18'000);
  for (const auto copy : {copy_past_cache, copy_interleaved}) {
    for (std::size_t start = 0; start < cache_line; start += 7) {
      for (const std::size_t size : {0, 1, 63, 64, 65, 127, 128, 250, 16'384, 17'001}) {
        std::vector<std::byte> copied(size + 2 * cache_line);
        std::vector<std::byte> expected = copied;
        copy(&copied[start], &source[start % 17], size);
        std::copy_n(&source[start % 17], size, &expected[start]);
        ASSERT_EQ(copied, expected) << size << " bytes at " << start;
      }
    }
  }
}

TEST(SharedCopy, TheBytesAreTheSameWhicheverLoopIsTried) {
  const std::vector<std::byte> source = pattern(20 * kib);
  SharedCopier copier;
  for (std::size_t offset = 0; offset < 300; ++offset) {
    std::vector<std::byte> room(16 * kib + offset);
    std::vector<std::byte> target(room.size() + 3);
    copier.put(room, Buffer::of(source.data(), source.size()), offset);
    copier.get(Buffer::of(target.data(), target.size()), 3, room);
    ASSERT_EQ(std::memcmp(&target[3], &source[offset], room.size()), 0) << offset;
  }
}

class Chooser : public testing::Test {
 protected:
  CopyChooser chooser{{.past_cache = 1.5F}};
};

TEST_F(Chooser, KeepsToMemcpyUnlessTheRivalWinsByTheMargin) {
  EXPECT_LT(copy_at_costs(chooser, 10'000, 1.2F, 1), 50);
}

TEST_F(Chooser, FollowsCoresThatMoveApartAndBack) {
  copy_at_costs(chooser, 1000, 1, 2);
  EXPECT_GT(copy_at_costs(chooser, 1000, 7, 2), 900);
  copy_at_costs(chooser, 600, 1, 2);
  EXPECT_LT(copy_at_costs(chooser, 1000, 1, 2), 10);
}

TEST_F(Chooser, IsNotMovedByOneInterruptedCopy) {
  copy_at_costs(chooser, 1000, 1, 1);
  chooser.note(CopyLoop::plain, 1000);
  EXPECT_EQ(chooser.next().loop, CopyLoop::plain);
}

TEST_F(Chooser, RecoversFromPageFaultsInItsFirstTiming) {
  chooser.note(CopyLoop::plain, 100);
  copy_at_costs(chooser, 1000, 1, 2);
  EXPECT_LT(copy_at_costs(chooser, 1000, 1, 2), 10);
}

TEST_F(Chooser, NeverTriesALoopThatHasNoMargin) { EXPECT_EQ(count_copies(chooser, 10'000, {3, 1, 3})[1], 0); }

TEST_F(Chooser, FindsEachOfThreeLoopsWhenItBecomesTheFastest) {
  chooser = CopyChooser({.interleaved = 1, .past_cache = 1});
  for (const std::size_t fastest : {2, 1, 0, 2}) {
    std::array<float, 3> costs{2, 2, 2};
    costs[fastest] = 1;
    count_copies(chooser, 2000, costs);
    EXPECT_GT(count_copies(chooser, 1000, costs)[fastest], 990) << fastest;
  }
}

}  // namespace
}  // namespace weft::fabric
