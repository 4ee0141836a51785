#include <gtest/gtest.h>

#include <algorithm>
#include <set>

#include "base/key.hpp"
#include "base/list.hpp"
#include "base/pool.hpp"
#include "sim/dice.hpp"
#include "sim/message.hpp"

namespace weft {
namespace {

TEST(Bytes, ACopyMovesJustTheBytesAskedFor) {
  for (std::size_t size = 0; size < 40; ++size) {
    const Blob from = sim::payload(size, size);
    Blob to(size + 2, std::byte{9});
    copy_bytes(&to[1], from.data(), size);
    EXPECT_TRUE(std::equal(from.begin(), from.end(), &to[1])) << size;
    EXPECT_TRUE(to.front() == std::byte{9} && to.back() == std::byte{9}) << size;
  }
}

TEST(Bytes, ARangeThatWrapsDoesNotFit) {
  EXPECT_TRUE(fits(0, 10, 10) && fits(10, 0, 10) && fits(1, UINT64_MAX - 1, UINT64_MAX));
  EXPECT_FALSE(fits(1, 10, 10) || fits(11, 0, 10) || fits(2, UINT64_MAX, 10) || fits(UINT64_MAX, 2, 10));
}

TEST(Wire, WhatIsWrittenIsReadBackAndAnyCutIsNoticed) {
  const Blob message = WireWriter().put<std::uint16_t>(0x0102).put_text("weft").put_sized({}).put(2.5).take();
  EXPECT_EQ(message.front(), std::byte{2});
  for (std::size_t size = 0; size <= message.size(); ++size) {
    const Blob cut(message.data(), message.data() + size);
    WireReader in(cut);
    const std::tuple fields{in.get<std::uint16_t>(), in.get_text(), in.get_blob(), in.get<double>()};
    EXPECT_EQ(in.ok(), size == message.size());
    EXPECT_EQ(fields == std::tuple(0x0102, "weft", Blob(), 2.5), in.ok());
    EXPECT_TRUE(in.at_end());
  }
}

TEST(Wire, ALengthBeyondTheEndGivesNothingAndSticks) {
  const Blob message = WireWriter().put(UINT32_MAX).put(7).take();
  WireReader in(message);
  EXPECT_TRUE(in.get_blob().empty());
  EXPECT_EQ(in.get<int>(), 0);
  EXPECT_FALSE(in.ok());
}

TEST(Wire, AFieldMayBeAbsentButNotPartial) {
  const Blob message = WireWriter().put(7).take();
  WireReader whole(message);
  EXPECT_EQ(whole.get_or(1), 7);
  EXPECT_EQ(whole.get_or(1), 1);
  EXPECT_TRUE(whole.ok());
  WireReader partial(Bytes(message).first(2));
  EXPECT_EQ(partial.get_or(1), 0);
  EXPECT_FALSE(partial.ok());
}

TEST(List, KeepsTheOrderOfAVectorWhereverItemsLeave) {
  struct Item {
    Hook<Item> hook;
  };
  std::array<Item, 6> items{};
  List<Item, &Item::hook> list;
  std::vector<Item*> model;
  sim::Dice dice(1);
  for (int step = 0; step < 3000; ++step) {
    Item* item = &items[dice.below(items.size())];
    if (dice.percent(25)) {
      item = list.pop_front();
      ASSERT_EQ(item, model.empty() ? nullptr : model.front());
      std::erase(model, item);
    } else if (std::erase(model, item) != 0) {
      list.erase(*item);
    } else {
      list.push_back(*item);
      model.push_back(item);
    }
    std::vector<Item*> walked;
    for (Item* next = list.front(); next != nullptr; next = next->hook.next) walked.push_back(next);
    ASSERT_EQ(walked, model) << "step " << step;
  }
}

TEST(Pool, GivesDistinctAlignedObjectsAndReusesTheirMemory) {
  struct alignas(cache_line) Object {
    std::shared_ptr<int> token;
    int number = 5;
  };
  const auto token = std::make_shared<int>();
  Pool<Object> pool;
  std::array<std::set<Object*>, 2> rounds;
  for (std::set<Object*>& objects : rounds) {
    for (int count = 0; count < 1000; ++count) {
      Object* object = pool.make();
      ASSERT_EQ(std::exchange(object->number, 6), 5);
      ASSERT_EQ(std::bit_cast<std::uintptr_t>(object) % cache_line, 0);
      ASSERT_TRUE(objects.insert(object).second);
      object->token = token;
    }
    for (Object* object : objects) pool.recycle(object);
    EXPECT_EQ(token.use_count(), 1);
  }
  EXPECT_TRUE(rounds[0] == rounds[1]);
}

TEST(Key, AProofHoldsForItsKeyAndItsStatementOnly) {
  const auto key = make_random<Key>();
  const Blob statement = sim::payload(1, 100);
  Proof proof = prove(key, statement);
  EXPECT_TRUE(verify(key, statement, proof));
  EXPECT_FALSE(verify(make_random<Key>(), statement, proof));
  EXPECT_FALSE(verify(key, Bytes(statement).first(99), proof));
  proof.back() ^= std::byte{1};
  EXPECT_FALSE(verify(key, statement, proof));
}

}  // namespace
}  // namespace weft
