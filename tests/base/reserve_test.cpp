#include "base/reserve.hpp"

#include <gtest/gtest.h>

#include <bit>
#include <map>
#include <random>

namespace weft::reserve {
namespace {

TEST(Reserve, GivesAlignedBlocksThatNeverOverlapAndIsWholeAgainAfterwards) {
  std::mt19937 dice(1);
  std::map<std::byte*, std::size_t> blocks;
  for (int step = 0; step < 2000; ++step) {
    const std::size_t size = dice() % (1U << (dice() % 12));
    const std::size_t alignment = 1U << (dice() % 9);
    auto* block = static_cast<std::byte*>(take(size, alignment));
    ASSERT_TRUE(holds(block));
    EXPECT_EQ(std::bit_cast<std::uintptr_t>(block) % alignment, 0);
    const auto [place, is_new] = blocks.emplace(block, size);
    ASSERT_TRUE(is_new);
    ASSERT_TRUE(place == blocks.begin() || std::prev(place)->first + std::prev(place)->second <= block);
    ASSERT_TRUE(std::next(place) == blocks.end() || block + size <= std::next(place)->first);
    if (dice() % 3 != 0) give_back(blocks.extract(std::next(blocks.begin(), dice() % blocks.size())).key());
  }
  for (const auto& [block, size] : blocks) give_back(block);

  EXPECT_EQ(take(largest_block + 1, 1), nullptr);
  std::vector<void*> all;
  while (void* block = take(largest_block, 1)) all.push_back(block);
  EXPECT_EQ(all.size(), capacity / largest_block);
  EXPECT_FALSE(is_low()) << "the heap has room";
  for (void* block : all) give_back(block);
  EXPECT_FALSE(holds(&dice) || holds(nullptr));
}

}  // namespace
}  // namespace weft::reserve
