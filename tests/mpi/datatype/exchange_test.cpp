// Random datatypes through the C interface, and between ranks. All ranks draw the same types.

#include <algorithm>
#include <array>

#include "mpi/datatype/model.hpp"
#include "mpi/harness/harness.hpp"

namespace weft::test {
namespace {

MPI_Datatype handle_of(Basic basic) {
  return std::array{MPI_CHAR,       MPI_SHORT,     MPI_INT, MPI_DOUBLE, MPI_C_DOUBLE_COMPLEX,
                    MPI_DOUBLE_INT, MPI_SHORT_INT, MPI_2INT}[static_cast<int>(basic)];
}

int combiner_of(Maker maker) {
  return std::array{MPI_COMBINER_NAMED,    MPI_COMBINER_DUP,           MPI_COMBINER_CONTIGUOUS,
                    MPI_COMBINER_VECTOR,   MPI_COMBINER_HVECTOR,       MPI_COMBINER_INDEXED,
                    MPI_COMBINER_HINDEXED, MPI_COMBINER_INDEXED_BLOCK, MPI_COMBINER_HINDEXED_BLOCK,
                    MPI_COMBINER_STRUCT,   MPI_COMBINER_SUBARRAY,      MPI_COMBINER_DARRAY,
                    MPI_COMBINER_RESIZED}[static_cast<int>(maker)];
}

/// With this ABI's constants.
std::vector<int> integers_of(const Recipe& recipe) {
  std::vector<int> given = recipe.integers;
  if (recipe.maker != Maker::subarray && recipe.maker != Maker::darray) return given;
  given.back() = given.back() == c_order ? MPI_ORDER_C : MPI_ORDER_FORTRAN;
  for (int dimension = 0; recipe.maker == Maker::darray && dimension < given[2]; ++dimension) {
    int& distribution = given[3 + given[2] + dimension];
    distribution = std::array{MPI_DISTRIBUTE_NONE, MPI_DISTRIBUTE_BLOCK,
                              MPI_DISTRIBUTE_CYCLIC}[distribution - distribute_none];
    int& block = given[3 + 2 * given[2] + dimension];
    if (block == default_darg) block = MPI_DISTRIBUTE_DFLT_DARG;
  }
  return given;
}

/// The old types are freed at once, so the new one has to keep them.
OwnedType build(const Recipe& recipe) {
  std::vector<OwnedType> kept;
  std::vector<MPI_Datatype> olds(recipe.olds.size());
  for (std::size_t index = 0; index < olds.size(); ++index) {
    const Recipe& old = recipe.olds[index];
    olds[index] = old.maker == Maker::named ? handle_of(old.basic) : kept.emplace_back(build(old)).get();
  }
  const std::vector<int> integers = integers_of(recipe);
  const int* given = integers.data();
  const MPI_Aint* addresses = recipe.addresses.data();
  const int n = integers.empty() ? 0 : given[recipe.maker == Maker::darray ? 2 : 0];
  const auto list = [&](int first, int which) { return &given[first + which * n]; };
  OwnedType type;
  switch (recipe.maker) {
    case Maker::dup:
      MPI_Type_dup(olds[0], type.out());
      break;
    case Maker::contiguous:
      MPI_Type_contiguous(n, olds[0], type.out());
      break;
    case Maker::vector:
      MPI_Type_vector(n, given[1], given[2], olds[0], type.out());
      break;
    case Maker::hvector:
      MPI_Type_create_hvector(n, given[1], addresses[0], olds[0], type.out());
      break;
    case Maker::indexed:
      MPI_Type_indexed(n, list(1, 0), list(1, 1), olds[0], type.out());
      break;
    case Maker::hindexed:
      MPI_Type_create_hindexed(n, list(1, 0), addresses, olds[0], type.out());
      break;
    case Maker::indexed_block:
      MPI_Type_create_indexed_block(n, given[1], list(2, 0), olds[0], type.out());
      break;
    case Maker::hindexed_block:
      MPI_Type_create_hindexed_block(n, given[1], addresses, olds[0], type.out());
      break;
    case Maker::structure:
      MPI_Type_create_struct(n, list(1, 0), addresses, olds.data(), type.out());
      break;
    case Maker::subarray:
      MPI_Type_create_subarray(n, list(1, 0), list(1, 1), list(1, 2), integers.back(), olds[0], type.out());
      break;
    case Maker::darray:
      MPI_Type_create_darray(given[0], given[1], n, list(3, 0), list(3, 1), list(3, 2), list(3, 3),
                             integers.back(), olds[0], type.out());
      break;
    default:
      MPI_Type_create_resized(olds[0], addresses[0], addresses[1], type.out());
  }
  return type;
}

/// A committed type with data, which may be received. One in six makes a message of many pieces.
struct Sample {
  explicit Sample(unsigned seed) : recipe(draw(seed)), type(build(recipe)) {
    MPI_Type_commit(type.out());
    const auto size = static_cast<int>(map.bytes().size());
    count = seed % 6 == 0 ? 1 + std::min(150'000 / size, 600'000 / static_cast<int>(map.extent()))
                          : 1 + static_cast<int>(seed % 3);
  }

  /// What rank `owner` has, for `blocks` times the count.
  [[nodiscard]] Memory memory(int owner, int blocks = 1) const {
    Dice dice(owner);
    return {map.bytes(blocks * count), dice};
  }

  static Recipe draw(unsigned seed) {
    Dice dice(seed);
    while (true) {
      Recipe recipe = random_recipe(dice, dice.roll(1, 3));
      const TypeMap map = map_of(recipe);
      const std::vector<std::int64_t> bytes = map.bytes();
      if (bytes.empty() || std::ranges::max(bytes) - std::ranges::min(bytes) >= map.extent()) continue;
      if (Memory(bytes, dice).is_free_of_overlap()) return recipe;
    }
  }

  Recipe recipe;
  TypeMap map = map_of(recipe);
  OwnedType type;
  int count = 0;
};

/// `memory` after it has received `packed`.
Memory holding(Memory memory, const std::vector<std::byte>& packed) {
  memory.unpack(packed);
  return memory;
}

void expect_contents(MPI_Datatype type, const Recipe& recipe) {
  std::array<int, 3> lengths{};
  int combiner = 0;
  MPI_Type_get_envelope(type, lengths.data(), &lengths[1], &lengths[2], &combiner);
  ASSERT_EQ(combiner, combiner_of(recipe.maker));
  if (recipe.maker == Maker::named) {
    EXPECT_EQ(type, handle_of(recipe.basic));
    return;
  }
  std::vector<int> integers(lengths[0]);
  std::vector<MPI_Aint> addresses(lengths[1]);
  std::vector<MPI_Datatype> olds(lengths[2]);
  MPI_Type_get_contents(type, lengths[0], lengths[1], lengths[2], integers.data(), addresses.data(),
                        olds.data());
  EXPECT_EQ(integers, integers_of(recipe));
  EXPECT_EQ(addresses, recipe.addresses);
  ASSERT_EQ(olds.size(), recipe.olds.size());
  for (std::size_t index = 0; index < olds.size(); ++index) {
    expect_contents(olds[index], recipe.olds[index]);
    if (recipe.olds[index].maker != Maker::named) MPI_Type_free(&olds[index]);
  }
}

using RandomTypes = Ranks;

TEST_F(RandomTypes, DescribeThemselves) {
  for (int seed = rank; seed < 400; seed += size) {
    Dice dice(seed);
    const Recipe recipe = random_recipe(dice, dice.roll(1, 3));
    SCOPED_TRACE(recipe);
    const OwnedType type = build(recipe);
    const TypeMap map = map_of(recipe);
    int bytes = 0;
    MPI_Aint lower = 0;
    MPI_Aint extent = 0;
    MPI_Type_size(type, &bytes);
    MPI_Type_get_extent(type, &lower, &extent);
    EXPECT_EQ(bytes, std::ssize(map.bytes()));
    EXPECT_EQ(lower, map.lower);
    EXPECT_EQ(extent, map.extent());
    expect_contents(type, recipe);
  }
}

TEST_F(RandomTypes, GoRoundTheRingAlsoWhenFreedInFlight) {
  for (unsigned seed = 0; seed < 36; ++seed) {
    Sample sample(seed);
    SCOPED_TRACE(sample.recipe);
    Memory outgoing = sample.memory(rank);
    Memory incoming = sample.memory(size + rank);
    const Memory expected = holding(incoming, sample.memory(previous).packed());
    std::array<MPI_Request, 2> requests{};
    MPI_Isend(outgoing.base(), sample.count, sample.type, next, 0, world, requests.data());
    if (seed % 4 == 0) MPI_Probe(previous, 0, world, MPI_STATUS_IGNORE);
    MPI_Irecv(incoming.base(), sample.count, sample.type, previous, 0, world, &requests[1]);
    MPI_Type_free(sample.type.out());
    MPI_Waitall(2, requests.data(), MPI_STATUSES_IGNORE);
    EXPECT_TRUE(incoming == expected);
  }
}

TEST_F(RandomTypes, MeetPackedDataAndMayEndEarly) {
  for (unsigned seed = 100; seed < 124; ++seed) {
    const Sample sample(seed);
    SCOPED_TRACE(sample.recipe);
    Memory memory = sample.memory(rank);
    std::vector<std::byte> packed(memory.size());
    MPI_Sendrecv(memory.base(), sample.count, sample.type, next, 0, packed.data(),
                 static_cast<int>(packed.size()), MPI_PACKED, previous, 0, world, MPI_STATUS_IGNORE);
    EXPECT_TRUE(packed == sample.memory(previous).packed());

    packed.resize(packed.size() - sample.map.entries.back().size);
    Memory target = sample.memory(size + rank);
    std::vector<std::byte> returned = memory.packed();
    returned.resize(packed.size());
    const Memory expected = holding(target, returned);
    MPI_Status status;
    MPI_Sendrecv(packed.data(), static_cast<int>(packed.size()), MPI_PACKED, previous, 1, target.base(),
                 sample.count, sample.type, next, 1, world, &status);
    EXPECT_TRUE(target == expected);
    int elements = 0;
    MPI_Get_elements(&status, sample.type, &elements);
    EXPECT_EQ(elements, sample.count * std::ssize(sample.map.entries) - 1);
    EXPECT_EQ(count_of(status, sample.type),
              sample.map.entries.size() == 1 ? sample.count - 1 : MPI_UNDEFINED);
  }
}

TEST_F(RandomTypes, AreBroadcastAndGathered) {
  for (unsigned seed = 200; seed < 218; ++seed) {
    Sample sample(seed);
    SCOPED_TRACE(sample.recipe);
    const int root = static_cast<int>(seed) % size;
    Memory memory = sample.memory(rank);
    const Memory expected = holding(memory, sample.memory(root).packed());
    MPI_Bcast(memory.base(), sample.count, sample.type, root, world);
    EXPECT_TRUE(memory == expected);

    sample.count = 1 + sample.count / size;
    std::vector<std::byte> everything;
    for (int owner = 0; owner < size; ++owner) {
      const std::vector<std::byte> block = sample.memory(owner).packed();
      everything.insert(everything.end(), block.begin(), block.end());
    }
    Memory mine = sample.memory(rank);
    Memory all = sample.memory(size, size);
    const Memory gathered = holding(all, everything);
    MPI_Allgather(mine.base(), sample.count, sample.type, all.base(), sample.count, sample.type, world);
    EXPECT_TRUE(all == gathered);
  }
}

TEST_F(RandomTypes, OfOneIntegerTypeAreReduced) {
  for (unsigned seed = 300, reduced = 0; reduced < 12; ++seed) {
    const Sample sample(seed);
    const auto is_of = [&](Basic basic) {
      return std::ranges::all_of(sample.map.entries,
                                 [&](const auto& entry) { return entry.origin == basic; });
    };
    if (!is_of(Basic::c_int) && !is_of(Basic::c_short)) continue;
    SCOPED_TRACE(sample.recipe);
    Memory mine = sample.memory(rank);
    std::vector<std::byte> combined(mine.size());
    for (int owner = 0; owner < size; ++owner) {
      std::ranges::transform(combined, sample.memory(owner).packed(), combined.begin(), std::bit_xor<>());
    }
    Memory result = sample.memory(size);
    const Memory expected = holding(result, combined);
    MPI_Allreduce(mine.base(), result.base(), sample.count, sample.type, MPI_BXOR, world);
    EXPECT_TRUE(result == expected);
    ++reduced;
  }
}

}  // namespace
}  // namespace weft::test
