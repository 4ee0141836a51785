#include <complex>
#include <thread>

#include "mpi/communicator/attributes.hpp"
#include "mpi/datatype/definition.hpp"
#include "mpi/datatype/elements.hpp"
#include "mpi/datatype/packing.hpp"
#include "mpi/datatype/refusal.hpp"
#include "mpi/datatype/runs.hpp"
#include "support/memory_cap.hpp"

namespace weft::mpi {
namespace {

constexpr Form classic = Form::classic;
constexpr Count huge = Count{1} << 61;

Datatype& named(TypeId id) { return Datatype::predefined(id); }
Datatype& ints() { return named(TypeId::c_int); }
Datatype& doubles() { return named(TypeId::c_double); }

/// Valid until the end of the full expression.
Numbers list(std::initializer_list<Count> values) { return {values.begin(), values.size()}; }

Ref<Datatype> record(std::initializer_list<Count> offsets, const std::vector<const Datatype*>& types) {
  const std::vector<int> ones(types.size(), 1);
  return struct_type({ones.data(), ones.size()}, list(offsets), types, classic);
}

std::pair<Aint, Aint> bounds_of(const Datatype& type) {
  return {type.lower_bound(), type.lower_bound() + type.extent()};
}
std::pair<Aint, Aint> from_to(Aint lower, Aint upper) { return {lower, upper}; }

Count runs_in(const Datatype& type, Count count) {
  Count runs = 0;
  for_each_run(type, 0, count * type.size(), [&](const Run& /*run*/) { return ++runs != 0; });
  return runs;
}

template <class Value, class Index>
void expect_pair(TypeId id) {
  struct Pair {
    Value value;
    Index index;
  };
  SCOPED_TRACE(named(id).name());
  EXPECT_EQ(named(id).size(), sizeof(Value) + sizeof(Index));
  EXPECT_EQ(named(id).extent(), sizeof(Pair));
  EXPECT_EQ(named(id).true_extent(), offsetof(Pair, index) + sizeof(Index));
}

TEST(Bounds, OfPairsAreThoseOfTheCompilersStructs) {
  expect_pair<float, int>(TypeId::float_int);
  expect_pair<double, int>(TypeId::double_int);
  expect_pair<long, int>(TypeId::long_int);
  expect_pair<short, int>(TypeId::short_int);
  expect_pair<long double, int>(TypeId::long_double_int);
  expect_pair<double, double>(TypeId::two_double_precision);
  expect_pair<std::complex<float>, std::complex<float>>(TypeId::two_complex);
}

TEST(Bounds, OfAStructArePaddedToItsStrictestMember) {
  const Datatype& chars = named(TypeId::c_char);
  EXPECT_EQ(record({0, 8}, {&doubles(), &chars})->extent(), 16);
  EXPECT_EQ(record({0, 8}, {&named(TypeId::c_float_complex), &chars})->extent(), 12);
  EXPECT_EQ(record({0, 16}, {&named(TypeId::c_long_double), &chars})->extent(), 32);
  // A member brings its own padding, as in MPICH and Open MPI.
  EXPECT_EQ(record({0, 1}, {&chars, &named(TypeId::double_int)})->extent(), 24);
}

TEST(Bounds, ThatWereSetOutrankLaterData) {
  const auto narrow = resized_type(ints(), 0, 5, classic);
  const auto both = record({0, 100}, {narrow.get(), &ints()});
  EXPECT_EQ(bounds_of(*both), from_to(0, 5));
  EXPECT_EQ(both->true_extent(), 104);
}

TEST(Bounds, FollowTheOldMarkerTypes) {
  const auto marked = record({-3, 0, 6}, {&named(TypeId::lb), &ints(), &named(TypeId::ub)});
  EXPECT_EQ(bounds_of(*marked), from_to(-3, 6));
  EXPECT_EQ(bounds_of(*contiguous_type(2, *marked, classic)), from_to(-3, 15));
  EXPECT_EQ(marked->underlying(), TypeId::c_int);
  EXPECT_EQ(bounds_of(*record({4, 13}, {&ints(), &named(TypeId::ub)})), from_to(4, 13));
}

TEST(Bounds, GoBackwardsWithANegativeExtent) {
  const auto three = contiguous_type(3, *resized_type(ints(), 0, -4, classic), classic);
  EXPECT_EQ(bounds_of(*three), from_to(-8, -4));
  EXPECT_EQ(three->true_extent(), 12);
}

TEST(Loops, MergeWhatIsRegularHoweverItIsSpelt) {
  EXPECT_EQ(runs_in(*indexed_block_type(1, list({0, 1, 4, 5, 8, 9, 12, 13}), ints(), classic), 1), 1);
  EXPECT_EQ(runs_in(*resized_type(doubles(), 0, 64, classic), 4096), 1);
  EXPECT_EQ(runs_in(*resized_type(*vector_type(4, 1, 2, ints(), classic), 0, 32, classic), 100), 1);
  EXPECT_EQ(
      runs_in(*subarray_type(list({9, 9, 9}), list({9, 9, 1}), list({0, 0, 4}), Order::c, ints(), classic),
              1),
      1);
}

TEST(Loops, SeekInATypeFarTooLargeToList) {
  const auto inner = vector_type(1'000'000, 1, 2, ints(), classic);
  const auto middle = hvector_type(100'000, 1, 10'000'000, *inner, classic);
  const auto outer = hvector_type(100'000, 1, -2'000'000'000'000, *middle, classic);
  EXPECT_EQ(outer->size(), 40'000'000'000'000'000);
  Aint last = 0;
  EXPECT_EQ(for_each_run(*outer, outer->size() - 3, 3,
                         [&](const mpi::Run& run) { return (last = run.offset) != 0; }),
            3);
  EXPECT_EQ(last, 99'999 * (10'000'000 - 2'000'000'000'000) + 999'999 * Aint{8} + 1);
  EXPECT_EQ(basic_elements_in(outer->size() - 4, *outer), outer->size() / 4 - 1);
}

TEST(Loops, CopyBlocksOfEverySize) {
  std::vector<std::byte> memory(2000);
  for (std::size_t index = 0; index < memory.size(); ++index)
    memory[index] = static_cast<std::byte>(index % 251);
  for (int size = 1; size <= 140; ++size) {
    const auto type = vector_type(11, size, size + 3, Datatype::byte(), classic);
    std::vector<std::byte> packed(type->size());
    type->buffer(memory.data(), 1).read(0, packed);
    for (int index = 0; index < type->size(); ++index)
      ASSERT_EQ(packed[index], memory[index + index / size * 3]) << size;
  }
}

TEST(Loops, TakeAbsoluteAddresses) {
  const int first = 7;
  static const int second = 9;
  const auto type =
      record({reinterpret_cast<Aint>(&first), reinterpret_cast<Aint>(&second)}, {&ints(), &ints()});
  std::array<int, 2> packed{};
  EXPECT_EQ(pack({nullptr, 1, type.get()}, std::as_writable_bytes(std::span(packed)), 0), 8);
  EXPECT_EQ(packed, (std::array{7, 9}));
}

template <class T>
void expect_external(TypeId id, T value, const std::vector<std::uint8_t>& expected) {
  std::vector<std::uint8_t> packed(pack_external_size("external32", 1, named(id)));
  const MutableBytes bytes = std::as_writable_bytes(std::span(packed));
  EXPECT_EQ(pack_external("external32", {reinterpret_cast<std::byte*>(&value), 1, &named(id)}, bytes, 0),
            std::ssize(expected));
  EXPECT_EQ(packed, expected);
  T back = 1;
  EXPECT_EQ(unpack_external("external32", bytes, 0, {reinterpret_cast<std::byte*>(&back), 1, &named(id)}),
            std::ssize(expected));
  EXPECT_EQ(back, value);
}

TEST(External32, HasTheStandardsSizesAndFormats) {
  expect_external(TypeId::c_long, -2L, {0xFF, 0xFF, 0xFF, 0xFE});
  expect_external(TypeId::c_unsigned_long, 0x8000'0001UL, {0x80, 0, 0, 1});
  expect_external(TypeId::c_wchar, L'\xFFFD', {0xFF, 0xFD});
  expect_external(TypeId::c_float, -1.5F, {0xBF, 0xC0, 0, 0});
  expect_external(TypeId::c_long_double, 1.5L + 0x1p-63L,
                  {0x3F, 0xFF, 0x80, 0, 0, 0, 0, 0, 0, 2, 0, 0, 0, 0, 0, 0});
  EXPECT_EQ(pack_external_size("external32", 3, named(TypeId::long_int)), 24);
}

TEST(Elements, OfATypeWithNoDataAreNone) {
  const auto empty = contiguous_type(0, ints(), classic);
  EXPECT_EQ(count_in(0, *empty), 0);
  EXPECT_EQ(basic_elements_in(0, *empty), 0);
  EXPECT_EQ(count_in(4, *empty), undefined);
  EXPECT_EQ(bytes_in(3, *empty), 0);
}

TEST(Matching, GivesFortransKinds) {
  EXPECT_EQ(f90_real_type(6, undefined).underlying(), TypeId::real4);
  EXPECT_EQ(f90_real_type(6, 38).underlying(), TypeId::real8);
  EXPECT_EQ(f90_complex_type(undefined, 300).underlying(), TypeId::complex16);
  EXPECT_EQ(f90_integer_type(9).size(), 4);
  EXPECT_EQ(f90_integer_type(10).size(), 8);
  EXPECT_EQ(&f90_real_type(7, 2), &f90_real_type(7, 2));
  EXPECT_TRUE(f90_real_type(7, 2).is_committed());
  EXPECT_EQ(contents_of(f90_real_type(7, undefined), {.integers = 2}, classic).integers,
            (std::vector{7, undefined}));
}

TEST(Matching, FindsTypesBySizeAndPairsByMembers) {
  EXPECT_EQ(&type_of_size(TypeClass::real, 8), &named(TypeId::real8));
  EXPECT_EQ(&type_of_size(TypeClass::complex, 8), &named(TypeId::complex8));
  EXPECT_EQ(&type_of_size(TypeClass::integer, 16), &named(TypeId::integer16));
  EXPECT_EQ(value_index_type(doubles(), ints()), &named(TypeId::double_int));
  EXPECT_EQ(value_index_type(ints(), doubles()), nullptr);
}

TEST(Names, StartAsTheStandardsAndAreNotInherited) {
  EXPECT_EQ(named(TypeId::two_int).name(), "MPI_2INT");
  const auto type = duplicate_type(ints());
  EXPECT_EQ(type->name(), "");
  type->set_name("cells");
  EXPECT_EQ(type->name(), "cells");
  EXPECT_EQ(duplicate_type(*type)->name(), "");
}

TEST(Lifetime, ADuplicateIsCommittedIfTheOriginalIs) {
  EXPECT_TRUE(duplicate_type(ints())->is_committed());
  EXPECT_FALSE(duplicate_type(*contiguous_type(2, ints(), classic))->is_committed());
}

TEST(Lifetime, AttributesAreCopiedByDupAndGoWithTheLastHandle) {
  int erased = 0;
  const auto key = make_ref<Keyval>(
      Kind::datatype,
      [](const Object&, const Keyval&, const AttributeValue& value, std::optional<AttributeValue>& copied) {
        copied = value;
        return 0;
      },
      [&](const Object& owner, const Keyval&, const AttributeValue&) {
        EXPECT_TRUE(owner.is_held_by_program());
        ++erased;
        return 0;
      });
  const auto type = contiguous_type(2, ints(), classic);
  type->attributes().set(*type, *key, &erased);
  const auto duplicate = duplicate_type(*type);
  EXPECT_EQ(duplicate->attributes().get(*duplicate, *key).value().in_c(), &erased);

  type->give_to_program();
  type->give_to_program();
  free_type(*type);
  EXPECT_EQ(erased, 0);
  free_type(*type);
  EXPECT_EQ(erased, 1);
  EXPECT_REFUSED(free_type(*type), type, "already been freed");
}

TEST(Lifetime, ThreadsShareAnOldType) {
  const auto old = vector_type(3, 1, 2, named(TypeId::short_int), classic);
  const auto use = [&] {
    for (int count = 1; count < 100; ++count) {
      EXPECT_EQ(runs_in(*contiguous_type(count, *old, classic), 1), runs_in(*old, count));
      old->set_name("shared");
      EXPECT_EQ(old->name(), "shared");
    }
  };
  const std::jthread other(use);
  use();
}

TEST(WrongArguments, OfConstructorsAreNamed) {
  EXPECT_REFUSED(contiguous_type(-1, ints(), classic), count, "count is -1");
  EXPECT_REFUSED(vector_type(2, -3, 1, ints(), classic), arg, "blocklength is -3");
  EXPECT_REFUSED(indexed_block_type(-1, {}, ints(), classic), arg, "blocklength is -1");
  EXPECT_REFUSED(indexed_type(list({1, -2}), list({0, 1}), ints(), classic), arg,
                 "array_of_blocklengths[1] is -2");
}

TEST(WrongArguments, OfSubarraysAreNamed) {
  const auto make = [](Count size, Count length, Count start, Order order = Order::c) {
    return subarray_type(list({size}), list({length}), list({start}), order, ints(), classic);
  };
  EXPECT_REFUSED(make(0, 0, 0), arg, "array_of_sizes[0] is 0");
  EXPECT_REFUSED(make(4, 5, 0), arg, "array_of_subsizes[0] is 5");
  EXPECT_REFUSED(make(4, 2, 3), arg, "array_of_starts[0] is 3");
  EXPECT_REFUSED(make(4, 2, -1), arg, "array_of_starts[0] is -1");
  EXPECT_REFUSED(make(4, 2, 0, Order{268}), arg, "order is 268");
  EXPECT_REFUSED(subarray_type({}, {}, {}, Order::c, ints(), classic), arg, "ndims is 0");
}

TEST(WrongArguments, OfDistributedArraysAreNamed) {
  const auto make = [](int rank, Distribution distribution, Count block, Count processes) {
    return darray_type(2, rank, list({10}), list({static_cast<Count>(distribution)}), list({block}),
                       list({processes}), Order::c, ints(), classic);
  };
  EXPECT_REFUSED(make(2, Distribution::block, 5, 2), rank, "rank is 2");
  EXPECT_REFUSED(make(0, Distribution::block, 5, 3), arg, "grid of 3");
  EXPECT_REFUSED(make(0, Distribution::block, 4, 2), arg, "array_of_dargs[0] is 4");
  EXPECT_REFUSED(make(0, Distribution::cyclic, 0, 2), arg, "array_of_dargs[0] is 0");
  EXPECT_REFUSED(make(0, Distribution::none, 1, 2), arg, "array_of_psizes[0] is 2");
  EXPECT_REFUSED(make(0, Distribution{3}, 1, 2), arg, "array_of_distribs[0] is 3");
}

TEST(WrongArguments, ThatOverflowAreRefused) {
  EXPECT_REFUSED(contiguous_type(huge, doubles(), classic), value_too_large, "64 bits");
  EXPECT_REFUSED(vector_type(2, 1, huge, doubles(), classic), value_too_large, "64 bits");
  EXPECT_REFUSED(hvector_type(huge, huge, 0, Datatype::byte(), classic), value_too_large, "64 bits");
  EXPECT_REFUSED(record({-3 * huge, 3 * huge}, {&ints(), &ints()}), value_too_large, "64 bits");
  EXPECT_REFUSED(resized_type(ints(), 2 * huge, 2 * huge, classic), value_too_large, "64 bits");
  EXPECT_REFUSED(subarray_type(list({huge, 8}), list({1, 1}), list({0, 0}), Order::c, ints(), classic),
                 value_too_large, "64 bits");
  EXPECT_REFUSED(pack_size(huge, doubles()), value_too_large, "64 bits");
  EXPECT_REFUSED(bytes_in(huge, doubles()), value_too_large, "64 bits");
}

TEST(Nesting, WorksUpToItsLimitAndIsRefusedBeyond) {
  const test::MemoryCap cap(64);
  constexpr Count deepest = 10'000;
  // Each level puts a byte in front of all the others and leaves a gap, so that no two levels merge.
  const auto around = [](const Datatype& inner) { return record({2, 0}, {&inner, &Datatype::byte()}); };
  Ref<Datatype> type = around(Datatype::byte());
  for (Count depth = 1; depth < deepest; ++depth) type = around(*type);
  EXPECT_REFUSED(around(*type), type, "nested 10000 levels deep");
  EXPECT_REFUSED(contiguous_type(0, *type, classic), type, "nested 10000 levels deep");

  type->commit();
  std::vector<std::byte> spread(type->extent());
  std::vector<std::byte> expected;
  for (Count at = 2 * deepest; at >= 0; at -= 2)
    expected.push_back(spread[at] = static_cast<std::byte>(at / 2));
  std::vector<std::byte> packed(expected.size());
  static_cast<void>(pack({spread.data(), 1, &*type}, packed, 0));
  EXPECT_EQ(packed, expected);
}

TEST(WrongArguments, OfPackingChangeNothing) {
  std::array<std::byte, 8> value{std::byte{1}};
  std::array<std::byte, 8> packed{};
  const Data data{value.data(), 2, &ints()};
  EXPECT_REFUSED(pack(data, packed, 1), truncate, "outsize is 8, but the data takes 8 bytes from position 1");
  EXPECT_REFUSED(unpack(packed, 9, data), truncate, "insize is 8");
  EXPECT_REFUSED(pack(data, packed, -1), arg, "position is -1");
  EXPECT_REFUSED(pack_external("external32", data, packed, 1), truncate, "outsize is 8");
  EXPECT_REFUSED(unpack_external("native", packed, 0, data), unsupported_datarep, "datarep is \"native\"");
  EXPECT_EQ(packed, decltype(packed){});
  EXPECT_EQ(value[0], std::byte{1});
}

TEST(WrongArguments, OfQueriesAreNamed) {
  EXPECT_REFUSED(free_type(ints()), type, "datatype is MPI_INT");
  EXPECT_REFUSED(free_type(f90_integer_type(3)), type, "cannot be freed");
  EXPECT_REFUSED(contents_of(ints(), {}, classic), type, "datatype is MPI_INT");
  EXPECT_REFUSED(contents_of(*vector_type(1, 1, 1, ints(), classic), {2, 0, 0, 1}, classic), arg,
                 "max_integers is 2");
  EXPECT_REFUSED(envelope_of(*contiguous_type(1, ints(), Form::large_count), classic), type, "_c form");
  EXPECT_REFUSED(f90_real_type(34, undefined), arg, "p is 34");
  EXPECT_REFUSED(f90_complex_type(undefined, undefined), arg, "MPI_UNDEFINED");
  EXPECT_REFUSED(f90_integer_type(39), arg, "r is 39");
  EXPECT_REFUSED(type_of_size(TypeClass::real, 3), arg, "size is 3");
  EXPECT_REFUSED(type_of_size(TypeClass{1}, 4), arg, "typeclass is 1");
}

}  // namespace
}  // namespace weft::mpi
