// Random views, memory layouts, hints and calls, against a file that is an array and types that are lists.
// Every rank draws all ranks' choices from one seed, so each knows what the file must hold.

#include <algorithm>
#include <random>

#include "mpi/io/files.hpp"

namespace weft::test {
namespace {

using Word = std::uint16_t;
using Words = std::vector<Word>;

class Dice {
 public:
  explicit Dice(int seed) : engine_(seed) {}
  int between(int least, int most) { return std::uniform_int_distribution(least, most)(engine_); }
  const char* one_of(std::initializer_list<const char*> all) {
    return all.begin()[between(0, static_cast<int>(all.size()) - 1)];
  }

 private:
  std::mt19937 engine_;
};

/// A type of words that starts at zero, with the place of each word.
struct Pattern {
  [[nodiscard]] std::size_t place_of(std::size_t index) const {
    return index / places.size() * extent + places[index % places.size()];
  }

  OwnedType type;
  Ints places;
  int extent = 0;
};

Pattern random_pattern(Dice& dice, int depth) {
  Pattern made;
  if (depth == 0) {
    made.extent = dice.between(1, 3);
    for (int place = 0; place < made.extent; ++place) made.places.push_back(place);
    MPI_Type_contiguous(made.extent, MPI_UINT16_T, made.type.out());
    MPI_Type_commit(made.type.out());
    return made;
  }
  const Pattern inner = random_pattern(dice, depth - 1);
  const int count = dice.between(1, 4);
  const int length = dice.between(1, 3);
  const int stride = length + dice.between(0, 2);
  Ints starts;
  Ints lengths(count, length);
  for (int block = 0; block < count; ++block) starts.push_back(block * stride);
  int elements = starts.back() + length;
  const int kind = dice.between(0, 2);
  if (kind == 0) {
    MPI_Type_vector(count, length, stride, inner.type, made.type.out());
  } else if (kind == 1) {
    for (int& start : starts) start += stride - length;
    elements = count * stride;
    MPI_Type_create_subarray(2, Ints{count, stride}.data(), Ints{count, length}.data(),
                             Ints{0, stride - length}.data(), MPI_ORDER_C, inner.type, made.type.out());
  } else {
    elements = 0;
    for (int block = 0; block < count; ++block) {
      starts[block] = elements + (block == 0 ? 0 : dice.between(0, 3));
      lengths[block] = dice.between(1, 3);
      elements = starts[block] + lengths[block];
    }
    MPI_Type_indexed(count, lengths.data(), starts.data(), inner.type, made.type.out());
  }
  MPI_Type_commit(made.type.out());
  made.extent = elements * inner.extent;
  for (int block = 0; block < count; ++block) {
    for (int element = starts[block]; element < starts[block] + lengths[block]; ++element) {
      for (const int place : inner.places) made.places.push_back(element * inner.extent + place);
    }
  }
  return made;
}

/// One rank's access, in words.
struct Plan {
  explicit Plan(Dice& dice)
      : view(random_pattern(dice, dice.between(0, 3))),
        memory(random_pattern(dice, dice.between(0, 2))),
        displacement(dice.between(0, 4) == 0 ? dice.between(0, 3000) : dice.between(0, 20)),
        offset(dice.between(0, 50)),
        count(dice.between(0, 1 + 300 / static_cast<int>(memory.places.size()))) {}

  [[nodiscard]] std::size_t words() const { return count * memory.places.size(); }
  [[nodiscard]] std::size_t in_file(std::size_t index) const {
    return displacement + view.place_of(offset + index);
  }

  Pattern view;
  Pattern memory;
  int displacement;
  int offset;
  int count;
};

class Model : public Files {
 protected:
  enum Call : std::uint8_t { at, at_all, own, own_all, start_at, start_all, split };

  void set_view(const Plan& plan, Dice& dice, const char* representation) {
    const std::string window = std::to_string(dice.between(0, 1) == 0 ? dice.between(101, 999) : 1 << 16);
    const char* buffering = dice.one_of({"automatic", "automatic", "enable", "disable"});
    const OwnedInfo info = info_of({{"cb_buffer_size", window},
                                    {"ind_rd_buffer_size", window},
                                    {"cb_nodes", std::to_string(dice.between(1, size))},
                                    {"romio_cb_read", buffering},
                                    {"romio_cb_write", buffering},
                                    {"romio_ds_read", dice.one_of({"automatic", "enable", "disable"})}});
    EXPECT_OK(MPI_File_set_view(file, MPI_Offset{2} * plan.displacement, MPI_UINT16_T, plan.view.type,
                                representation, info));
    EXPECT_OK(MPI_File_seek(file, plan.offset, MPI_SEEK_SET));
  }

  int perform(bool writes, Call call, const Plan& plan, Word* data) {
    const MPI_Datatype type = plan.memory.type;
    const auto here = [&](auto write, auto read, auto... rest) {
      return writes ? write(file, data, plan.count, type, rest...)
                    : read(file, data, plan.count, type, rest...);
    };
    const auto there = [&](auto write, auto read, auto... rest) {
      return writes ? write(file, plan.offset, data, plan.count, type, rest...)
                    : read(file, plan.offset, data, plan.count, type, rest...);
    };
    MPI_Request request = MPI_REQUEST_NULL;
    switch (call) {
      case at:
        return there(MPI_File_write_at, MPI_File_read_at, &status);
      case at_all:
        return there(MPI_File_write_at_all_c, MPI_File_read_at_all_c, &status);
      case own:
        return here(MPI_File_write, MPI_File_read, &status);
      case own_all:
        return here(MPI_File_write_all, MPI_File_read_all, &status);
      case start_at:
        EXPECT_OK(there(MPI_File_iwrite_at, MPI_File_iread_at, &request));
        return MPI_Wait(&request, &status);
      case start_all:
        EXPECT_OK(here(MPI_File_iwrite_all, MPI_File_iread_all, &request));
        return MPI_Wait(&request, &status);
      case split:
        EXPECT_OK(there(MPI_File_write_at_all_begin, MPI_File_read_at_all_begin));
    }
    return writes ? MPI_File_write_at_all_end(file, data, &status)
                  : MPI_File_read_at_all_end(file, data, &status);
  }

  void step(Dice& dice, bool writes, Word salt) {
    std::vector<Plan> plans;
    plans.reserve(size);
    for (int each = 0; each < size; ++each) plans.emplace_back(dice);
    const Plan& plan = plans[rank];
    const bool swaps = dice.between(0, 2) == 0;
    set_view(plan, dice, swaps ? "external32" : dice.one_of({"native", "internal"}));
    EXPECT_OK(MPI_File_set_atomicity(file, dice.between(0, 7) == 0));
    const auto converted = [&](Word word) { return swaps ? __builtin_bswap16(word) : word; };

    // What is written depends only on the place, so ranks that overlap agree.
    for (const Plan& each : plans) {
      for (std::size_t index = 0; writes && index < each.words(); ++index) {
        model.resize(std::max(model.size(), each.in_file(index) + 1));
        model[each.in_file(index)] = static_cast<Word>(each.in_file(index) * 31 + salt);
      }
    }
    const Words blank(static_cast<std::size_t>(plan.count) * plan.memory.extent + 1, 0xEEEE);
    Words expected = blank;
    int present = 0;
    for (; std::cmp_less(present, plan.words()) && plan.in_file(present) < model.size(); ++present) {
      expected[plan.memory.place_of(present)] = converted(model[plan.in_file(present)]);
    }

    Words memory = writes ? expected : blank;
    const auto call = static_cast<Call>(dice.between(at, split));
    EXPECT_OK(perform(writes, call, plan, memory.data()));
    EXPECT_EQ(memory, expected);
    EXPECT_EQ(count_of(status, MPI_UINT16_T), present);
    const int advance = call == own || call == own_all ? present
                        : call == start_all            ? static_cast<int>(plan.words())
                                                       : 0;
    EXPECT_EQ(position(), plan.offset + advance);
    const auto* bytes = reinterpret_cast<const std::uint8_t*>(model.data());
    EXPECT_TRUE(contents() == Payload(bytes, bytes + 2 * model.size()));
  }

  Words model;
};

TEST_F(Model, AgreesWithEveryAccess) {
  open();
  for (int seed = 0; seed < 40 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Dice dice(seed);
    model.assign(dice.between(0, 1500), static_cast<Word>(0x0101 * seed));
    fill(Payload(2 * model.size(), seed));
    for (int round = 0; round < 4 && !HasFailure(); ++round) step(dice, round % 2 == 1, round + seed);
  }
}

}  // namespace
}  // namespace weft::test
