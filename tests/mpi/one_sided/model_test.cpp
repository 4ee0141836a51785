// Every predefined operation on every predefined type, with a random datatype on each side, against a model
// that knows only small integers and where each element lies.

#include <algorithm>
#include <bit>
#include <functional>
#include <numeric>
#include <random>

#include "mpi/one_sided/windows.hpp"

namespace weft::test {
namespace {

enum class Number : std::uint8_t { none, signed_integer, unsigned_integer, truth, real, long_double, text };

// The second is an imaginary part or an index.
struct Value {
  int first;
  int second;
};

struct Basic {
  MPI_Datatype type;
  Number first;
  Number second = Number::none;
  int index_width = 0;  // Zero unless it is a pair of a value and an index.
};

std::vector<Basic> basic_types() {
  using enum Number;
  std::vector<Basic> all;
  const auto add = [&](Number first, Number second, int index_width, const std::vector<MPI_Datatype>& types) {
    for (const MPI_Datatype type : types) all.push_back({type, first, second, index_width});
  };
  add(signed_integer, none, 0,
      {MPI_SIGNED_CHAR, MPI_SHORT, MPI_INT, MPI_LONG, MPI_LONG_LONG, MPI_INT8_T, MPI_INT16_T, MPI_INT32_T,
       MPI_INT64_T, MPI_AINT, MPI_COUNT, MPI_OFFSET, MPI_INTEGER, MPI_INTEGER1, MPI_INTEGER2, MPI_INTEGER4,
       MPI_INTEGER8, MPI_INTEGER16});
  add(unsigned_integer, none, 0,
      {MPI_BYTE, MPI_CHAR, MPI_CHARACTER, MPI_UNSIGNED_CHAR, MPI_UNSIGNED_SHORT, MPI_UNSIGNED,
       MPI_UNSIGNED_LONG, MPI_UNSIGNED_LONG_LONG, MPI_UINT8_T, MPI_UINT16_T, MPI_UINT32_T, MPI_UINT64_T});
  add(truth, none, 0,
      {MPI_C_BOOL, MPI_CXX_BOOL, MPI_LOGICAL, MPI_LOGICAL1, MPI_LOGICAL2, MPI_LOGICAL4, MPI_LOGICAL8,
       MPI_LOGICAL16});
  add(text, none, 0, {MPI_WCHAR, MPI_PACKED});
  add(real, none, 0,
      {MPI_FLOAT, MPI_DOUBLE, MPI_REAL, MPI_DOUBLE_PRECISION, MPI_REAL2, MPI_REAL4, MPI_REAL8, MPI_REAL16});
  add(long_double, none, 0, {MPI_LONG_DOUBLE});
  add(real, real, 0,
      {MPI_C_FLOAT_COMPLEX, MPI_C_DOUBLE_COMPLEX, MPI_CXX_FLOAT_COMPLEX, MPI_CXX_DOUBLE_COMPLEX, MPI_COMPLEX,
       MPI_DOUBLE_COMPLEX, MPI_COMPLEX4, MPI_COMPLEX8, MPI_COMPLEX16, MPI_COMPLEX32});
  add(long_double, long_double, 0, {MPI_C_LONG_DOUBLE_COMPLEX, MPI_CXX_LONG_DOUBLE_COMPLEX});
  add(signed_integer, signed_integer, 4, {MPI_SHORT_INT, MPI_2INT, MPI_LONG_INT, MPI_2INTEGER});
  add(real, signed_integer, 4, {MPI_FLOAT_INT, MPI_DOUBLE_INT});
  add(long_double, signed_integer, 4, {MPI_LONG_DOUBLE_INT});
  add(real, real, 4, {MPI_2REAL});
  add(real, real, 8, {MPI_2DOUBLE_PRECISION});
  return all;
}

bool is_integer(const Basic& basic) {
  return basic.second == Number::none &&
         (basic.first == Number::signed_integer || basic.first == Number::unsigned_integer);
}

std::vector<MPI_Op> operations_on(const Basic& basic) {
  std::vector<MPI_Op> ops{MPI_REPLACE, MPI_NO_OP};
  if (basic.index_width != 0) {
    ops.insert(ops.end(), {MPI_MINLOC, MPI_MAXLOC});
  } else if (basic.first != Number::truth && basic.first != Number::text) {
    ops.insert(ops.end(), {MPI_SUM, MPI_PROD});
    if (basic.second == Number::none) ops.insert(ops.end(), {MPI_MIN, MPI_MAX});
  }
  if (is_integer(basic)) ops.insert(ops.end(), {MPI_BAND, MPI_BOR, MPI_BXOR});
  if (is_integer(basic) || basic.first == Number::truth) ops.insert(ops.end(), {MPI_LAND, MPI_LOR, MPI_LXOR});
  return ops;
}

Value combine(MPI_Op op, const Basic& basic, Value operand, Value old) {
  const auto [a, i] = operand;
  const auto [b, j] = old;
  if (op == MPI_REPLACE) return operand;
  if (op == MPI_SUM) return {a + b, i + j};
  if (op == MPI_PROD)
    return basic.second == Number::none ? Value{a * b} : Value{a * b - i * j, a * j + i * b};
  if (op == MPI_MIN) return {std::min(a, b)};
  if (op == MPI_MAX) return {std::max(a, b)};
  if (op == MPI_BAND) return {a & b};
  if (op == MPI_BOR) return {a | b};
  if (op == MPI_BXOR) return {a ^ b};
  if (op == MPI_LAND) return {a != 0 && b != 0 ? 1 : 0};
  if (op == MPI_LOR) return {a != 0 || b != 0 ? 1 : 0};
  if (op == MPI_LXOR) return {(a != 0) != (b != 0) ? 1 : 0};
  if (op == MPI_NO_OP) return old;
  if (a == b) return {a, std::min(i, j)};
  return (a < b) == (op == MPI_MINLOC) ? operand : old;
}

__extension__ using Bits = unsigned __int128;

Bits ieee_bits(int value, int width) {
  const int exponent_bits = width == 2 ? 5 : width == 4 ? 8 : width == 8 ? 11 : 15;
  const int fraction_bits = 8 * width - 1 - exponent_bits;
  const auto magnitude = static_cast<unsigned>(std::abs(value));
  if (magnitude == 0) return 0;
  const int power = std::bit_width(magnitude) - 1;
  const Bits exponent = (1 << (exponent_bits - 1)) - 1 + power;
  return Bits{value < 0} << (8 * width - 1) | exponent << fraction_bits |
         Bits{magnitude - (1U << power)} << (fraction_bits - power);
}

// An array of one basic type. What no value covers keeps a filler of the array's own.
class Cells {
 public:
  Cells(const Basic& basic, std::vector<Value> first_values, std::uint8_t filler)
      : values(std::move(first_values)), basic_(basic), filler_(filler) {
    int size = 0;
    MPI_Aint lower_bound = 0;
    MPI_Type_size(basic.type, &size);
    MPI_Type_get_extent(basic.type, &lower_bound, &extent_);
    second_width_ = basic.index_width != 0 ? basic.index_width : basic.second != Number::none ? size / 2 : 0;
    first_width_ = size - second_width_;
    memory = encoded();
  }

  [[nodiscard]] MPI_Aint extent() const { return extent_; }
  [[nodiscard]] int bytes() const { return static_cast<int>(memory.size()); }
  [[nodiscard]] std::uint8_t* at(int cell) { return memory.data() + cell * extent_; }

  [[nodiscard]] testing::AssertionResult holds_its_values() {
    const Payload expected = encoded();
    for (std::size_t byte = 0; byte < expected.size(); ++byte) {
      if (memory[byte] != expected[byte] && !is_unused_in_long_double(byte % extent_)) {
        return testing::AssertionFailure() << "byte " << byte % extent_ << " of cell " << byte / extent_
                                           << " is " << +memory[byte] << ", not " << +expected[byte];
      }
    }
    return testing::AssertionSuccess();
  }

  std::vector<Value> values;
  Payload memory;

 private:
  [[nodiscard]] bool is_unused_in_long_double(std::size_t byte) const {
    return std::numeric_limits<long double>::digits == 64 && basic_.first == Number::long_double &&
           byte % 16 >= 10 && (byte < 16 || basic_.second == Number::long_double);
  }

  static void encode(Number number, int width, int value, std::uint8_t* to) {
    const long double wide = value;
    const Bits bits = number == Number::real ? ieee_bits(value, width) : static_cast<Bits>(value);
    std::memcpy(to, number == Number::long_double ? static_cast<const void*>(&wide) : &bits, width);
  }

  [[nodiscard]] Payload encoded() const {
    Payload image(values.size() * extent_, filler_);
    for (std::size_t cell = 0; cell < values.size(); ++cell) {
      std::uint8_t* start = image.data() + cell * extent_;
      encode(basic_.first, first_width_, values[cell].first, start);
      encode(basic_.second, second_width_, values[cell].second,
             start + std::max(first_width_, second_width_));
    }
    return image;
  }

  Basic basic_;
  std::uint8_t filler_;
  MPI_Aint extent_ = 0;
  int first_width_ = 0;
  int second_width_ = 0;
};

// `count` of `type`, from cell `start` on, are these cells in this order.
struct Selection {
  int start = 0;
  int count = 1;
  MPI_Datatype type{};
  OwnedType derived;
  std::vector<int> cells;
};

constexpr int most_elements = 6 * 400;
constexpr int cells_per_element = 3;
constexpr MPI_Aint slot_size = (most_elements * cells_per_element + 1) * 32L;

class Model : public EveryFlavor {
 protected:
  int pick(int low, int high) { return std::uniform_int_distribution(low, high)(random_); }

  int draw(Number number) {
    if (number == Number::none) return 0;
    if (number == Number::truth) return pick(0, 1);
    if (number == Number::signed_integer) return pick(-3, 3);
    // Never zero, whose sign the model lacks.
    if (number == Number::real || number == Number::long_double) return pick(1, 3) * (2 * pick(0, 1) - 1);
    return pick(0, 7);
  }

  Cells draw_cells(const Basic& basic, int count, std::uint8_t filler) {
    std::vector<Value> values(count);
    for (Value& value : values) value = {draw(basic.first), draw(basic.second)};
    return {basic, std::move(values), filler};
  }

  // `elements` is a multiple of 6. All cells lie below `elements * cells_per_element + 1`.
  Selection select(MPI_Datatype basic, MPI_Aint extent, int elements) {
    Selection chosen{.start = pick(0, 1), .type = basic};
    MPI_Datatype* made = chosen.derived.out();
    const auto list = [&](auto cell_of) {
      for (int i = 0; i < elements; ++i) chosen.cells.push_back(chosen.start + cell_of(i));
    };
    OwnedType inner;
    switch (pick(0, 6)) {
      case 0:
        chosen.count = elements;
        list([](int i) { return i; });
        return chosen;
      case 1:
        MPI_Type_contiguous(3, basic, made);
        chosen.count = elements / 3;
        list([](int i) { return i; });
        break;
      case 2:
        MPI_Type_vector(elements / 3, 3, 5, basic, made);
        list([](int i) { return i / 3 * 5 + i % 3; });
        break;
      case 3:
        MPI_Type_vector(elements / 2, 2, -3, basic, made);
        chosen.start += elements / 2 * 3;
        list([](int i) { return i / 2 * -3 + i % 2; });
        break;
      case 4:
        MPI_Type_create_resized(basic, 0, 2 * extent, made);
        chosen.count = elements;
        list([](int i) { return 2 * i; });
        break;
      case 5:
        MPI_Type_vector(2, 1, 2, basic, inner.out());
        MPI_Type_create_hvector(3, 1, 5 * extent, inner, made);
        chosen.count = elements / 6;
        list([](int i) { return i / 6 * 13 + i % 6 / 2 * 5 + i % 2 * 2; });
        break;
      default:
        std::vector<int> places(elements * 2L);
        std::iota(places.begin(), places.end(), 0);
        std::shuffle(places.begin(), places.end(), random_);
        MPI_Type_create_indexed_block(elements, 1, places.data(), basic, made);
        list([&](int i) { return places[i]; });
    }
    MPI_Type_commit(made);
    chosen.type = *made;
    return chosen;
  }

  // Runs `access` on our own slot of a random target, which starts as `slot` and must end as it does.
  void with_slot(Cells& slot, const std::function<void(int target, MPI_Aint start)>& access) {
    const int target = pick(0, last);
    const MPI_Aint start = window_.at(target, rank * slot_size);
    MPI_Win_lock(MPI_LOCK_SHARED, target, 0, window_);
    MPI_Put(slot.at(0), slot.bytes(), MPI_BYTE, target, start, slot.bytes(), MPI_BYTE, window_);
    MPI_Win_flush(target, window_);
    access(target, start);
    MPI_Win_flush(target, window_);
    MPI_Get(slot.at(0), slot.bytes(), MPI_BYTE, target, start, slot.bytes(), MPI_BYTE, window_);
    MPI_Win_unlock(target, window_);
    EXPECT_TRUE(slot.holds_its_values());
  }

  enum class Call : std::uint8_t { put, get, accumulate, get_accumulate };

  void try_many(Call call, const Basic& basic, MPI_Op op) {
    const int elements = pick(0, 29) == 0 ? most_elements : 6 * pick(1, 4);
    const int cells = elements * cells_per_element + 1;
    Cells origin = draw_cells(basic, cells, 0x11);
    Cells result = draw_cells(basic, cells, 0x22);
    Cells slot = draw_cells(basic, cells, 0x33);
    const Selection from = select(basic.type, slot.extent(), elements);
    const Selection into = select(basic.type, slot.extent(), elements);
    const Selection there = select(basic.type, slot.extent(), elements);
    for (int i = 0; i < elements; ++i) {
      Value& value = slot.values[there.cells[i]];
      if (call == Call::get || call == Call::get_accumulate) result.values[into.cells[i]] = value;
      value = combine(op, basic, origin.values[from.cells[i]], value);
    }
    with_slot(slot, [&](int target, MPI_Aint start) {
      const MPI_Aint place = start + there.start * slot.extent();
      const void* source = origin.at(from.start);
      void* sink = result.at(into.start);
      if (call == Call::put) {
        MPI_Put(source, from.count, from.type, target, place, there.count, there.type, window_);
      } else if (call == Call::get) {
        MPI_Get(sink, into.count, into.type, target, place, there.count, there.type, window_);
      } else if (call == Call::accumulate) {
        MPI_Accumulate(source, from.count, from.type, target, place, there.count, there.type, op, window_);
      } else {
        MPI_Get_accumulate(source, from.count, from.type, sink, into.count, into.type, target, place,
                           there.count, there.type, op, window_);
      }
    });
    EXPECT_TRUE(origin.holds_its_values());
    EXPECT_TRUE(result.holds_its_values());
  }

  // MPI_OP_NULL stands for compare and swap.
  void try_one(const Basic& basic, MPI_Op op) {
    Cells origin = draw_cells(basic, 2, 0x11);
    Cells result = draw_cells(basic, 2, 0x22);
    Cells slot = draw_cells(basic, 3, 0x33);
    const bool matches = origin.values[1].first == slot.values[1].first;
    const MPI_Op effect = op != MPI_OP_NULL ? op : matches ? MPI_REPLACE : MPI_NO_OP;
    result.values[0] = slot.values[1];
    slot.values[1] = combine(effect, basic, origin.values[0], slot.values[1]);
    with_slot(slot, [&](int target, MPI_Aint start) {
      const MPI_Aint place = start + slot.extent();
      if (op == MPI_OP_NULL) {
        MPI_Compare_and_swap(origin.at(0), origin.at(1), result.at(0), basic.type, target, place, window_);
      } else {
        MPI_Fetch_and_op(origin.at(0), result.at(0), basic.type, target, place, op, window_);
      }
    });
    EXPECT_TRUE(result.holds_its_values());
  }

 private:
  std::mt19937 random_{static_cast<unsigned>(100 * rank + size) * 4 + static_cast<unsigned>(GetParam())};
  const Window window_ = make(size * slot_size);
};

INSTANTIATE_TEST_SUITE_P(Any, Model,
                         testing::Values(Flavor::created, Flavor::allocated, Flavor::dynamic, Flavor::shared),
                         flavor_name);

TEST_P(Model, AgreesOnEveryOperationAndType) {
  for (const Basic& basic : basic_types()) {
    std::string name(MPI_MAX_OBJECT_NAME, '\0');
    int length = 0;
    MPI_Type_get_name(basic.type, name.data(), &length);
    SCOPED_TRACE(name.substr(0, length));
    try_many(Call::put, basic, MPI_REPLACE);
    try_many(Call::get, basic, MPI_NO_OP);
    for (int tries = is_integer(basic) || basic.first == Number::truth ? 8 : 0; tries > 0; --tries) {
      try_one(basic, MPI_OP_NULL);
    }
    for (const MPI_Op op : operations_on(basic)) {
      SCOPED_TRACE(MPI_Op_toint(op));
      if (op != MPI_NO_OP) try_many(Call::accumulate, basic, op);
      try_many(Call::get_accumulate, basic, op);
      try_one(basic, op);
    }
    if (HasFailure()) MPI_Abort(MPI_COMM_WORLD, 1);
  }
}

}  // namespace
}  // namespace weft::test
