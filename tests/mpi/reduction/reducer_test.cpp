#include <vector>

#include "mpi/datatype/constructors.hpp"
#include "mpi/datatype/refusal.hpp"
#include "mpi/reduction/op.hpp"

namespace weft::mpi {
namespace {

const Datatype& ints() { return Datatype::predefined(TypeId::c_int); }
const Op& addition() { return Op::predefined(OpId::sum); }

Data data_of(std::vector<int>& values, Count count, const Datatype& type) {
  return {reinterpret_cast<std::byte*>(values.data()), count, &type};
}

std::vector<int> reduced(std::vector<int> in, std::vector<int> in_out, Count count, const Datatype& type,
                         const Op& op) {
  reduce_local(data_of(in, count, type), data_of(in_out, count, type), op);
  return in_out;
}

TEST(Reducer, HasAKernelOnlyIfBothArePredefined) {
  EXPECT_EQ(Reducer(addition(), ints()).kernel(), find_kernel(OpId::sum, TypeId::c_int));
  EXPECT_EQ(Reducer(addition(), *duplicate_type(ints())).kernel(), nullptr);
  EXPECT_EQ(Reducer(*make_ref<Op>(UserFunction{}, true), ints()).kernel(), nullptr);
}

TEST(Reducer, AppliesAPredefinedOperationToADerivedTypeOfOneKind) {
  const std::vector in{1, 2, 3, 4, 5, 6};
  const std::vector tens(6, 10);
  EXPECT_EQ(reduced(in, tens, 2, *contiguous_type(3, ints(), Form::classic), addition()),
            (std::vector{11, 12, 13, 14, 15, 16}));
  EXPECT_EQ(reduced(in, tens, 2, *vector_type(2, 1, 2, ints(), Form::classic), addition()),
            (std::vector{11, 10, 13, 14, 10, 16}));
  EXPECT_EQ(reduced(in, tens, 2, *contiguous_type(0, ints(), Form::classic), addition()), tens);
  EXPECT_EQ(reduced(in, tens, 1, f90_integer_type(9), addition()), (std::vector{11, 10, 10, 10, 10, 10}));
  const auto pairs = vector_type(2, 1, 2, Datatype::predefined(TypeId::two_int), Form::classic);
  EXPECT_EQ(reduced(in, tens, 1, *pairs, Op::predefined(OpId::minloc)), (std::vector{1, 2, 10, 10, 5, 6}));
}

TEST(Reducer, GivesTheProgramsFunctionNoMoreThanItCanCount) {
  static std::vector<Count> pieces;
  pieces.clear();
  const auto subtract = [](UserFunction::Erased, void* in, void* in_out, Count count, const Datatype& type) {
    pieces.push_back(count);
    for (Count at = 0; at < count * type.extent() / 4; at += type.extent() / 4) {
      static_cast<int*>(in_out)[at] = static_cast<int*>(in)[at] - static_cast<int*>(in_out)[at];
    }
  };
  const auto op = make_ref<Op>(UserFunction{.call = subtract, .largest_count = 2}, false);
  const auto spaced = resized_type(ints(), 0, 8, Form::classic);
  EXPECT_EQ(reduced({9, 9, 8, 8, 7}, {1, 1, 2, 2, 3}, 3, *spaced, *op), (std::vector{8, 1, 6, 2, 4}));
  EXPECT_EQ(pieces, (std::vector<Count>{2, 1}));
  EXPECT_FALSE(Reducer(*op, *spaced).is_commutative());
  EXPECT_TRUE(Reducer(addition(), *spaced).is_commutative());
}

TEST(Reducer, NamesWhatItRefuses) {
  const Datatype& doubles = Datatype::predefined(TypeId::c_double);
  const Op& band = Op::predefined(OpId::band);
  EXPECT_REFUSED(Reducer(band, doubles), op, "op is MPI_BAND, but it is not defined for MPI_DOUBLE");
  EXPECT_REFUSED(Reducer(band, *duplicate_type(doubles)), op, "which holds MPI_DOUBLE");
  EXPECT_REFUSED(Reducer(Op::predefined(OpId::replace), ints()), op, "only for one-sided calls");
  EXPECT_REFUSED(free_op(addition()), op, "op is MPI_SUM");

  const std::array lengths{1, 1};
  const std::array offsets{0, 8};
  const auto mixed =
      struct_type({lengths.data(), 2}, {offsets.data(), 2}, std::array{&ints(), &doubles}, Form::classic);
  EXPECT_REFUSED(Reducer(addition(), *mixed), op, "mixes predefined datatypes");

  std::vector values{1};
  const Data data = data_of(values, 1, ints());
  EXPECT_REFUSED(reduce_local(data, data, addition()), buffer, "the same buffer");
  EXPECT_REFUSED(reduce_local({}, data, addition()), buffer, "inbuf is MPI_IN_PLACE");
}

}  // namespace
}  // namespace weft::mpi
