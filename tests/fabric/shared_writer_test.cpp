#include "fabric/shared_writer.hpp"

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

// Returns how many of the copies went past the cache.
int copy_at_costs(StoreChooser& chooser, int copies, float into_cache, float past_cache) {
  int past = 0;
  while (copies-- > 0) {
    const auto [stores, is_timed] = chooser.next();
    if (stores == Stores::past_cache) ++past;
    if (is_timed) chooser.note(stores, stores == Stores::past_cache ? past_cache : into_cache);
  }
  return past;
}

TEST(CopyPastCache, CopiesAnyLengthAtAnyAlignmentAndNoMore) {
  const std::vector<std::byte> source = pattern(300);
  for (std::size_t start = 0; start < cache_line; ++start) {
    for (const std::size_t size : {0, 1, 63, 64, 65, 127, 128, 250}) {
      std::vector<std::byte> copied(400);
      std::vector<std::byte> expected(400);
      copy_past_cache(&copied[start], &source[start % 17], size);
      std::copy_n(&source[start % 17], size, &expected[start]);
      ASSERT_EQ(copied, expected) << size << " bytes at " << start;
    }
  }
}

TEST(StoreChooser, KeepsToTheCacheUnlessMemoryIsClearlyFaster) {
  StoreChooser chooser;
  EXPECT_LT(copy_at_costs(chooser, 10'000, 1.2F, 1), 50);
}

TEST(StoreChooser, FollowsCoresThatMoveApartAndBack) {
  StoreChooser chooser;
  copy_at_costs(chooser, 1000, 1, 2);
  EXPECT_GT(copy_at_costs(chooser, 1000, 7, 2), 900);
  copy_at_costs(chooser, 600, 1, 2);
  EXPECT_LT(copy_at_costs(chooser, 1000, 1, 2), 10);
}

TEST(StoreChooser, IsNotMovedByOneInterruptedCopy) {
  StoreChooser chooser;
  copy_at_costs(chooser, 1000, 1, 1);
  chooser.note(Stores::into_cache, 1000);
  EXPECT_EQ(chooser.next().stores, Stores::into_cache);
}

TEST(StoreChooser, RecoversFromPageFaultsInItsFirstTiming) {
  StoreChooser chooser;
  chooser.note(Stores::into_cache, 100);
  copy_at_costs(chooser, 1000, 1, 2);
  EXPECT_LT(copy_at_costs(chooser, 1000, 1, 2), 10);
}

TEST(SharedWriter, WritesTheSameBytesWhicheverWayItTries) {
  const std::vector<std::byte> source = pattern(20 * kib);
  SharedWriter writer;
  for (std::size_t offset = 0; offset < 300; ++offset) {
    std::vector<std::byte> room(16 * kib + offset);
    writer.write(room, Buffer::of(source.data(), source.size()), offset);
    ASSERT_TRUE(std::equal(room.begin(), room.end(), &source[offset])) << offset;
  }
}

}  // namespace
}  // namespace weft::fabric
