#include <gtest/gtest.h>

#include <algorithm>
#include <array>

#include "mpi/datatype/contents.hpp"
#include "mpi/datatype/elements.hpp"
#include "mpi/datatype/model.hpp"
#include "mpi/datatype/packing.hpp"
#include "mpi/datatype/runs.hpp"

namespace weft::mpi {
namespace {

using test::Maker;
using test::Memory;
using test::Recipe;

TypeId id_of(test::Basic basic) {
  using enum TypeId;
  return std::array{
      c_char, c_short, c_int, c_double, c_double_complex, double_int, short_int, two_int}[static_cast<int>(
      basic)];
}

std::vector<int> integers_of(const Recipe& recipe) {
  std::vector<int> given = recipe.integers;
  if (recipe.maker != Maker::darray) return given;
  for (int dimension = 0; dimension < given[2]; ++dimension) {
    int& block = given[3 + 2 * given[2] + dimension];
    if (block == test::default_darg) block = default_block;
  }
  return given;
}

Ref<Datatype> build(const Recipe& recipe, Form form) {
  if (recipe.maker == Maker::named) return Datatype::predefined(id_of(recipe.basic));
  std::vector<Ref<Datatype>> kept;
  std::vector<const Datatype*> olds(recipe.olds.size());
  for (std::size_t index = 0; index < olds.size(); ++index)
    olds[index] = kept.emplace_back(build(recipe.olds[index], form)).get();
  const Datatype& old = *olds.front();
  const std::vector<int> given = integers_of(recipe);
  const Numbers addresses(recipe.addresses.data(), recipe.addresses.size());
  const int n = given.empty() ? 0 : given[recipe.maker == Maker::darray ? 2 : 0];
  const auto from = [&](int first) { return Numbers(given.data() + first, n); };
  switch (recipe.maker) {
    case Maker::dup:
      return duplicate_type(old);
    case Maker::contiguous:
      return contiguous_type(n, old, form);
    case Maker::vector:
      return vector_type(n, given[1], given[2], old, form);
    case Maker::hvector:
      return hvector_type(n, given[1], addresses[0], old, form);
    case Maker::indexed:
      return indexed_type(from(1), from(1 + n), old, form);
    case Maker::hindexed:
      return hindexed_type(from(1), addresses, old, form);
    case Maker::indexed_block:
      return indexed_block_type(given[1], from(2), old, form);
    case Maker::hindexed_block:
      return hindexed_block_type(given[1], addresses, old, form);
    case Maker::structure:
      return struct_type(from(1), addresses, olds, form);
    case Maker::subarray:
      return subarray_type(from(1), from(1 + n), from(1 + 2 * n), Order{given.back()}, old, form);
    case Maker::darray:
      return darray_type(given[0], given[1], from(3), from(3 + n), from(3 + 2 * n), from(3 + 3 * n),
                         Order{given.back()}, old, form);
    default:
      return resized_type(old, addresses[0], addresses[1], form);
  }
}

struct Sample {
  explicit Sample(unsigned seed) : dice(seed) { type->commit(); }

  /// A new random filling each time.
  Memory memory() { return {map.bytes(count), dice}; }
  Data data(Memory& in) const { return {in.base(), count, type.get()}; }

  /// Ranges that cover `size` bytes, in no order.
  std::vector<std::pair<int, int>> cuts(std::size_t size) {
    const int total = static_cast<int>(size);
    const int longest = dice.one_in(3) ? 1 + total / 30 : total;
    std::vector<std::pair<int, int>> ranges;
    for (int at = 0; at < total;) {
      const int length = std::min(total - at, dice.roll(1, longest));
      ranges.emplace(ranges.begin() + dice.roll(0, static_cast<int>(ranges.size())), at, length);
      at += length;
    }
    return ranges;
  }

  test::Dice dice;
  Recipe recipe = random_recipe(dice, dice.roll(0, 4));
  test::TypeMap map = map_of(recipe);
  Ref<Datatype> type = build(recipe, Form::classic);
  int count =
      map.entries.size() < 20 && map.extent() < 500 && dice.one_in(3) ? dice.roll(0, 200) : dice.roll(1, 3);
};

void for_each_sample(FunctionRef<void(Sample&)> check) {
  for (unsigned seed = 0; seed < 2000 && !testing::Test::HasFailure(); ++seed) {
    Sample sample(seed);
    SCOPED_TRACE(testing::Message() << "seed " << seed << ": " << sample.count << " of " << sample.recipe);
    check(sample);
  }
}

TEST(RandomTypes, HaveTheBoundsAndSizeOfTheirTypeMap) {
  for_each_sample([](Sample& sample) {
    const Datatype& type = *sample.type;
    const std::vector<Aint> bytes = sample.map.bytes();
    EXPECT_EQ(type.size(), std::ssize(bytes));
    EXPECT_EQ(type.lower_bound(), sample.map.lower);
    EXPECT_EQ(type.extent(), sample.map.extent());
    const Aint lowest = bytes.empty() ? 0 : std::ranges::min(bytes);
    EXPECT_EQ(type.true_lower_bound(), lowest);
    EXPECT_EQ(type.true_extent(), bytes.empty() ? 0 : std::ranges::max(bytes) + 1 - lowest);
  });
}

TEST(RandomTypes, AreContiguousWheneverTheirBytesAre) {
  for_each_sample([](Sample& sample) {
    const std::vector<Aint> bytes = sample.map.bytes(sample.count);
    const bool has_gap =
        std::ranges::adjacent_find(bytes, [](Aint at, Aint next) { return next != at + 1; }) != bytes.end();
    EXPECT_EQ(sample.type->buffer(nullptr, sample.count).is_contiguous(), !has_gap);
  });
}

TEST(RandomTypes, KnowTheirOneUnderlyingType) {
  for_each_sample([](Sample& sample) {
    const auto& entries = sample.map.entries;
    if (entries.empty()) return;
    const bool is_uniform =
        std::ranges::all_of(entries, [&](const auto& entry) { return entry.origin == entries[0].origin; });
    EXPECT_TRUE(sample.type->underlying() ==
                (is_uniform ? std::optional(id_of(entries[0].origin)) : std::nullopt));
  });
}

TEST(RandomTypes, GatherInAnyPiecesAndOrder) {
  for_each_sample([](Sample& sample) {
    Memory memory = sample.memory();
    const fabric::Buffer buffer = sample.data(memory).buffer();
    ASSERT_EQ(buffer.size, memory.size());
    std::vector<std::byte> packed(memory.size());
    for (const auto& [at, length] : sample.cuts(memory.size()))
      buffer.read(at, std::span(packed).subspan(at, length));
    EXPECT_TRUE(packed == memory.packed());
  });
}

TEST(RandomTypes, ScatterInAnyPiecesAndOrderAndSpareTheGaps) {
  int checked = 0;
  for_each_sample([&](Sample& sample) {
    Memory memory = sample.memory();
    if (!memory.is_free_of_overlap()) return;
    const std::vector<std::byte> packed = sample.dice.noise(memory.size());
    Memory expected = memory;
    expected.unpack(packed);
    for (const auto& [at, length] : sample.cuts(memory.size())) {
      sample.data(memory).buffer().write(at, std::span(packed).subspan(at, length));
    }
    EXPECT_TRUE(memory == expected);
    ++checked;
  });
  EXPECT_GT(checked, 1000);
}

TEST(RandomTypes, CopyIntoOneAnother) {
  for_each_sample([](Sample& sample) {
    Memory from = sample.memory();
    Sample other(sample.dice.roll(0, 1'000'000));
    if (other.type->size() == 0) return;
    other.count = static_cast<int>(from.size() / other.type->size()) + 1;
    if (std::abs(other.count * other.map.extent()) > 200'000) return;
    Memory to = other.memory();
    if (!to.is_free_of_overlap()) return;
    Memory expected = to;
    expected.unpack(from.packed());
    copy(sample.data(from).buffer(), other.data(to).buffer());
    EXPECT_TRUE(to == expected);
  });
}

TEST(RandomTypes, PackAndUnpackAtAPosition) {
  for_each_sample([](Sample& sample) {
    Memory memory = sample.memory();
    const Count position = sample.dice.roll(0, 9);
    std::vector<std::byte> packed(position + pack_size(sample.count, *sample.type));
    ASSERT_EQ(pack(sample.data(memory), packed, position), std::ssize(packed));
    EXPECT_TRUE(std::ranges::equal(std::span(packed).subspan(position), memory.packed()));

    Memory target = sample.memory();
    EXPECT_EQ(unpack(packed, position, sample.data(target)), std::ssize(packed));
    EXPECT_TRUE(target.packed() == memory.packed());
  });
}

TEST(RandomTypes, TurnEveryScalarRoundForExternal32) {
  for_each_sample([](Sample& sample) {
    Memory memory = sample.memory();
    std::vector<std::byte> expected = memory.packed();
    for (auto next = expected.begin(); next != expected.end();) {
      for (const auto& entry : sample.map.entries) {
        for (const auto end = next + entry.size; next != end; next += entry.alignment)
          std::reverse(next, next + entry.alignment);
      }
    }
    std::vector<std::byte> packed(pack_external_size("external32", sample.count, *sample.type));
    EXPECT_EQ(pack_external("external32", sample.data(memory), packed, 0), std::ssize(expected));
    EXPECT_TRUE(packed == expected);

    Memory target = sample.memory();
    EXPECT_EQ(unpack_external("external32", packed, 0, sample.data(target)), std::ssize(packed));
    EXPECT_TRUE(target.packed() == memory.packed());
  });
}

TEST(RandomTypes, WalkAsRunsThatResumeWhereTheyStopped) {
  for_each_sample([](Sample& sample) {
    const std::vector<Aint> expected = sample.map.bytes(sample.count);
    std::vector<Aint> walked;
    const auto visit = [&](const mpi::Run& run) {
      EXPECT_TRUE(run.length > 0 && run.count > 0);
      if (sample.dice.one_in(8)) return false;
      for (Count byte = 0; byte < run.count * run.length; ++byte) {
        walked.push_back(run.offset + byte / run.length * run.stride + byte % run.length);
      }
      return true;
    };
    for (int at = 0, size = static_cast<int>(expected.size()); at < size;) {
      at += static_cast<int>(for_each_run(*sample.type, at, sample.dice.roll(1, size - at), visit));
      ASSERT_EQ(at, std::ssize(walked));
    }
    EXPECT_TRUE(walked == expected);
  });
}

TEST(RandomTypes, CountTheElementsInEveryPrefix) {
  for_each_sample([](Sample& sample) {
    const Datatype& type = *sample.type;
    const auto& entries = sample.map.entries;
    Count bytes = 0;
    for (Count elements = 0; elements < 2 * std::ssize(entries); ++elements) {
      const Count whole = elements / std::ssize(entries);
      const Count next = entries[elements % entries.size()].size;
      ASSERT_EQ(basic_elements_in(bytes, type), elements);
      ASSERT_EQ(bytes_in(elements, type), bytes);
      ASSERT_EQ(count_in(bytes, type), elements % entries.size() == 0 ? whole : undefined);
      ASSERT_EQ(basic_elements_in(bytes + 1, type), next == 1 ? elements + 1 : undefined);
      bytes += next;
    }
  });
}

void expect_contents(const Datatype& type, const Recipe& recipe) {
  const Contents& contents = envelope_of(type, Form::classic);
  EXPECT_EQ(contents.combiner, recipe.maker == Maker::resized
                                   ? Combiner::resized
                                   : static_cast<Combiner>(101 + static_cast<int>(recipe.maker)));
  EXPECT_EQ(contents.integers, integers_of(recipe));
  EXPECT_EQ(contents.addresses, recipe.addresses);
  ASSERT_EQ(contents.types.size(), recipe.olds.size());
  for (std::size_t index = 0; index < recipe.olds.size(); ++index)
    expect_contents(*contents.types[index], recipe.olds[index]);
  if (recipe.maker == Maker::named) {
    EXPECT_EQ(&type, &Datatype::predefined(id_of(recipe.basic)));
  }
}

TEST(RandomTypes, GiveBackTheirArguments) {
  for_each_sample([](Sample& sample) { expect_contents(*sample.type, sample.recipe); });
}

TEST(RandomTypes, GiveBackLargeCountsApart) {
  for_each_sample([](Sample& sample) {
    std::vector<int> integers = integers_of(sample.recipe);
    auto first = integers.begin();
    auto last = integers.end();
    if (sample.recipe.maker == Maker::subarray) std::tie(first, last) = std::pair(first + 1, last - 1);
    if (sample.recipe.maker == Maker::darray)
      std::tie(first, last) = std::pair(first + 3, first + 3 + integers[2]);
    std::vector<Count> counts(first, last);
    integers.erase(first, last);
    for (const Aint address : sample.recipe.addresses) counts.push_back(address);

    const Ref<Datatype> type = build(sample.recipe, Form::large_count);
    const Contents& contents = envelope_of(*type, Form::large_count);
    EXPECT_EQ(contents.integers, integers);
    EXPECT_EQ(contents.large_counts, counts);
    EXPECT_TRUE(contents.addresses.empty());
  });
}

}  // namespace
}  // namespace weft::mpi
