// The C interface's side of datatypes: each ABI's handles, constants and widths.

#include <array>
#include <complex>

#include "mpi/harness/harness.hpp"

namespace weft::test {
namespace {

using TypeCalls = Ranks;

int bytes_in(MPI_Datatype type) {
  int size = 0;
  MPI_Type_size(type, &size);
  return size;
}

std::string name_of(MPI_Datatype type) {
  std::array<char, MPI_MAX_OBJECT_NAME> name{};
  int length = 0;
  MPI_Type_get_name(type, name.data(), &length);
  return {name.data(), static_cast<std::size_t>(length)};
}

TEST_F(TypeCalls, PredefinedHandlesMeanTheirTypes) {
  struct Known {
    MPI_Datatype type;
    std::string_view name;
    int size;
  };
#define KNOWN(NAME, SIZE) \
  Known { NAME, #NAME, SIZE }
  for (const Known& known :
       {KNOWN(MPI_BYTE, 1), KNOWN(MPI_WCHAR, sizeof(wchar_t)), KNOWN(MPI_UNSIGNED_LONG, sizeof(long)),
        KNOWN(MPI_LONG_LONG_INT, 8), KNOWN(MPI_LONG_DOUBLE, sizeof(long double)), KNOWN(MPI_UINT16_T, 2),
        KNOWN(MPI_C_BOOL, 1), KNOWN(MPI_AINT, 8), KNOWN(MPI_CXX_DOUBLE_COMPLEX, 16), KNOWN(MPI_LOGICAL, 4),
        KNOWN(MPI_REAL16, 16), KNOWN(MPI_COMPLEX8, 8), KNOWN(MPI_SHORT_INT, 6),
        KNOWN(MPI_2DOUBLE_PRECISION, 16), KNOWN(MPI_C_COMPLEX, 8)}) {
    EXPECT_EQ(name_of(known.type), known.name);
    EXPECT_EQ(bytes_in(known.type), known.size) << known.name;
  }
#undef KNOWN
}

TEST_F(TypeCalls, ANameIsCutToTheLimit) {
  OwnedType type;
  MPI_Type_dup(MPI_INT, type.out());
  MPI_Type_set_name(type, std::string(500, 'x').c_str());
  EXPECT_EQ(name_of(type), std::string(MPI_MAX_OBJECT_NAME - 1, 'x'));
}

TEST_F(TypeCalls, ASizeTooLargeForAnIntIsUndefined) {
  OwnedType large;
  MPI_Type_contiguous(1 << 30, MPI_DOUBLE, large.out());
  EXPECT_EQ(bytes_in(large), MPI_UNDEFINED);
  MPI_Count count = 0;
  MPI_Type_size_x(large, &count);
  EXPECT_EQ(count, MPI_Count{8} << 30);

  MPI_Status status{};
  MPI_Status_set_elements_x(&status, large, MPI_Count{3} << 30);
  EXPECT_EQ(count_of(status, large), 3);
  EXPECT_EQ(count_of(status, MPI_DOUBLE), MPI_UNDEFINED);
  MPI_Get_elements_x(&status, large, &count);
  EXPECT_EQ(count, MPI_Count{3} << 30);
}

TEST_F(TypeCalls, FortranKindsAreLentAndReduce) {
  MPI_Datatype type = MPI_DATATYPE_NULL;
  MPI_Type_match_size(MPI_TYPECLASS_REAL, 8, &type);
  EXPECT_EQ(type, MPI_REAL8);
  MPI_Type_create_f90_complex(10, MPI_UNDEFINED, &type);
  std::array<int, 2> arguments{};
  MPI_Type_get_contents(type, 2, 0, 0, arguments.data(), nullptr, nullptr);
  EXPECT_EQ(arguments, (std::array{10, MPI_UNDEFINED}));
  std::complex<double> value(1, 2);
  MPI_Allreduce(MPI_IN_PLACE, &value, 1, type, MPI_SUM, world);
  EXPECT_EQ(value, std::complex<double>(size, 2 * size));
}

TEST_F(TypeCalls, AbsoluteAddressesTravelFromTheBottom) {
  int number = rank;
  static double fraction = 0;
  fraction = rank / 4.0;
  std::array<MPI_Aint, 2> addresses{};
  MPI_Get_address(&number, addresses.data());
  MPI_Get_address(&fraction, &addresses[1]);
  OwnedType type;
  MPI_Type_create_struct(2, std::array{1, 1}.data(), addresses.data(), std::array{MPI_INT, MPI_DOUBLE}.data(),
                         type.out());
  MPI_Type_commit(type.out());
  MPI_Sendrecv_replace(MPI_BOTTOM, 1, type, next, 0, previous, 0, world, MPI_STATUS_IGNORE);
  EXPECT_EQ(number, previous);
  EXPECT_EQ(fraction, previous / 4.0);
}

TEST_F(TypeCalls, PackingAdvancesThePosition) {
  const std::array<short, 2> values{0x0102, 0x0304};
  std::array<char, 8> packed{};
  int position = 0;
  MPI_Pack(values.data(), 2, MPI_SHORT, packed.data(), 8, &position, world);
  MPI_Aint wide_position = position;
  MPI_Pack_external("external32", values.data(), 2, MPI_SHORT, packed.data(), 8, &wide_position);
  EXPECT_EQ(wide_position, 8);
  EXPECT_EQ(packed, (std::array<char, 8>{2, 1, 4, 3, 1, 2, 3, 4}));

  std::array<short, 2> back{};
  MPI_Unpack(packed.data(), 8, &position, back.data(), 1, MPI_SHORT, world);
  wide_position = position;
  MPI_Unpack_external("external32", packed.data(), 8, &wide_position, &back[1], 1, MPI_SHORT);
  EXPECT_EQ(back, (std::array<short, 2>{0x0201, 0x0304}));
}

TEST_F(TypeCalls, AUserFunctionGetsTheProgramsOwnHandle) {
  static MPI_Datatype seen = MPI_DATATYPE_NULL;
  OwnedOp op;
  MPI_Op_create(
      [](void* in, void* in_out, int* length, MPI_Datatype* type) {
        seen = *type;
        *static_cast<int*>(in_out) += *static_cast<int*>(in) * *length;
      },
      0, op.out());
  OwnedType derived;
  MPI_Type_dup(MPI_INT, derived.out());
  const std::array in{5, 0};
  std::array in_out{1, 0};
  for (const MPI_Datatype type : {derived.get(), MPI_INT}) {
    MPI_Reduce_local(in.data(), in_out.data(), 2, type, op);
    EXPECT_EQ(seen, type);
  }
  EXPECT_EQ(in_out[0], 21);
}

TEST_F(TypeCalls, MistakesNameTheCall) {
  const ReturnErrors returned;
  OwnedType type;
  EXPECT_TRUE(failed_with(MPI_Type_vector(-1, 1, 1, MPI_INT, type.out()), MPI_ERR_COUNT,
                          "MPI_Type_vector: count is -1"));
  MPI_Type_vector(2, 1, 2, MPI_INT, type.out());
  std::array<int, 4> room{};
  int position = 0;
  EXPECT_TRUE(failed_with(MPI_Pack(room.data(), 1, type, &room[3], 4, &position, world), MPI_ERR_TYPE,
                          "MPI_Type_commit"));
  MPI_Type_commit(type.out());
  EXPECT_TRUE(failed_with(MPI_Pack(room.data(), 1, type, &room[3], 4, &position, world), MPI_ERR_TRUNCATE,
                          "MPI_Pack: outsize is 4"));
  EXPECT_TRUE(
      failed_with(MPI_Reduce_local(room.data(), &room[1], 1, MPI_FLOAT, MPI_BOR), MPI_ERR_OP, "MPI_FLOAT"));
  MPI_Datatype predefined = MPI_INT;
  EXPECT_TRUE(failed_with(MPI_Type_free(&predefined), MPI_ERR_TYPE, "datatype is MPI_INT"));
  EXPECT_EQ(predefined, MPI_INT);
}

}  // namespace
}  // namespace weft::test
