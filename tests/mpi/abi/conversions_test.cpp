#include <array>
#include <climits>
#include <utility>

#include "mpi/harness/harness.hpp"

namespace weft::test {
namespace {

using Conversions = Ranks;

TEST_F(Conversions, EachPredefinedHandleIsTheTypeOfItsName) {
#define NAMED(type) std::pair<MPI_Datatype, std::string>(type, #type)
  for (const auto& [type, name] : {NAMED(MPI_BYTE),        NAMED(MPI_PACKED),          NAMED(MPI_CHAR),
                                   NAMED(MPI_WCHAR),       NAMED(MPI_UNSIGNED),        NAMED(MPI_LONG),
                                   NAMED(MPI_LONG_DOUBLE), NAMED(MPI_UINT16_T),        NAMED(MPI_AINT),
                                   NAMED(MPI_C_BOOL),      NAMED(MPI_CXX_BOOL),        NAMED(MPI_FLOAT_INT),
                                   NAMED(MPI_DOUBLE_INT),  NAMED(MPI_LONG_DOUBLE_INT), NAMED(MPI_2INT),
                                   NAMED(MPI_2REAL),       NAMED(MPI_CHARACTER),       NAMED(MPI_INTEGER8),
                                   NAMED(MPI_COMPLEX32),   NAMED(MPI_LOGICAL1)}) {
    std::array<char, MPI_MAX_OBJECT_NAME> found{};
    int length = 0;
    MPI_Type_get_name(type, found.data(), &length);
    EXPECT_EQ(std::string(found.data(), length), name);
    EXPECT_EQ(MPI_Type_f2c(MPI_Type_c2f(type)), type);
  }
#undef NAMED
}

TEST_F(Conversions, HandlesSurviveATripThroughAnInteger) {
  const OwnedComm made = duplicate(world);
  for (const MPI_Comm comm : {MPI_COMM_NULL, MPI_COMM_WORLD, MPI_COMM_SELF, made.get()}) {
    EXPECT_EQ(MPI_Comm_f2c(MPI_Comm_c2f(comm)), comm);
    EXPECT_EQ(MPI_Comm_fromint(MPI_Comm_toint(comm)), comm);
  }
  EXPECT_EQ(MPI_File_f2c(MPI_File_c2f(MPI_FILE_NULL)), MPI_FILE_NULL);
  EXPECT_EQ(MPI_Message_f2c(MPI_Message_c2f(MPI_MESSAGE_NO_PROC)), MPI_MESSAGE_NO_PROC);

  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Isend(nullptr, 0, MPI_INT, MPI_PROC_NULL, 0, world, &request);
  request = MPI_Request_f2c(MPI_Request_c2f(request));
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  EXPECT_EQ(request, MPI_REQUEST_NULL);
}

TEST_F(Conversions, AStatusHoldsSpecialRanksAndTagsInTheProgramsNumbering) {
  MPI_Status status{};
  status.MPI_ERROR = 77;
  MPI_Recv(nullptr, 0, MPI_INT, MPI_PROC_NULL, 5, world, &status);
  EXPECT_EQ(status.MPI_SOURCE, MPI_PROC_NULL);
  EXPECT_EQ(status.MPI_TAG, MPI_ANY_TAG);
  EXPECT_EQ(status.MPI_ERROR, 77);
  MPI_Request none = MPI_REQUEST_NULL;
  MPI_Wait(&none, &status);
  EXPECT_EQ(status.MPI_SOURCE, MPI_ANY_SOURCE);
}

TEST_F(Conversions, AStatusHoldsALargeCountBesideItsFlagAlsoInFortran) {
  const MPI_Count large = (MPI_Count{5} << 32) + 3;
  MPI_Status status{};
  status.MPI_SOURCE = 8;
  status.MPI_TAG = 9;
  MPI_Status_set_cancelled(&status, 1);
  MPI_Status_set_elements_c(&status, MPI_BYTE, large);

  std::array<MPI_Fint, MPI_F_STATUS_SIZE> fortran{};
  MPI_Status_c2f(&status, fortran.data());
  EXPECT_EQ(fortran[MPI_F_SOURCE], 8);
  EXPECT_EQ(fortran[MPI_F_TAG], 9);
  MPI_Status back{};
  MPI_Status_f2c(fortran.data(), &back);
  EXPECT_TRUE(was_cancelled(back));

  MPI_Status_set_cancelled(&back, 0);
  MPI_Count count = 0;
  MPI_Get_count_c(&back, MPI_BYTE, &count);
  EXPECT_EQ(count, large);
  EXPECT_EQ(count_of(back, MPI_BYTE), MPI_UNDEFINED);
  EXPECT_FALSE(was_cancelled(back));
}

TEST_F(Conversions, AFailureInAListOfStatusesIsInTheProgramsNumbering) {
  const ReturnErrors returning;
  std::array<int, 2> sent{};
  int room = 0;
  std::array<MPI_Request, 2> requests{};
  std::array<MPI_Status, 2> statuses{};
  MPI_Isend(sent.data(), 2, MPI_INT, rank, 0, world, requests.data());
  MPI_Irecv(&room, 1, MPI_INT, rank, 0, world, &requests[1]);
  EXPECT_EQ(MPI_Waitall(2, requests.data(), statuses.data()), MPI_ERR_IN_STATUS);
  EXPECT_EQ(statuses[0].MPI_ERROR, MPI_SUCCESS);
  EXPECT_EQ(statuses[1].MPI_ERROR, MPI_ERR_TRUNCATE);
}

TEST_F(Conversions, AResultThatAnIntCannotHoldIsUndefined) {
  OwnedType huge;
  MPI_Type_contiguous(INT_MAX, MPI_INT, huge.out());
  int narrow = 0;
  MPI_Count wide = 0;
  MPI_Type_size(huge, &narrow);
  MPI_Type_size_c(huge, &wide);
  EXPECT_EQ(narrow, MPI_UNDEFINED);
  EXPECT_EQ(wide, MPI_Count{INT_MAX} * 4);
  MPI_Pack_size(INT_MAX, MPI_INT, world, &narrow);
  EXPECT_EQ(narrow, MPI_UNDEFINED);
}

TEST_F(Conversions, TheConstantsInATypesContentsComeBackAsTheyWent) {
  // In the standard ABI 19 means the default, and elsewhere it is a block size.
  const std::array sizes{40, 40, 40};
  const std::array distributions{MPI_DISTRIBUTE_BLOCK, MPI_DISTRIBUTE_CYCLIC, MPI_DISTRIBUTE_NONE};
  const std::array blocks{MPI_DISTRIBUTE_DFLT_DARG, 19, MPI_DISTRIBUTE_DFLT_DARG};
  const std::array grid{2, 2, 1};
  OwnedType type;
  MPI_Type_create_darray(4, 3, 3, sizes.data(), distributions.data(), blocks.data(), grid.data(),
                         MPI_ORDER_FORTRAN, MPI_DOUBLE, type.out());
  int integer_count = 0;
  int unused = 0;
  int combiner = 0;
  MPI_Type_get_envelope(type, &integer_count, &unused, &unused, &combiner);
  EXPECT_EQ(combiner, MPI_COMBINER_DARRAY);

  std::vector<int> integers(integer_count);
  MPI_Datatype old = MPI_DATATYPE_NULL;
  MPI_Type_get_contents(type, integer_count, 0, 1, integers.data(), nullptr, &old);
  EXPECT_EQ(old, MPI_DOUBLE);
  EXPECT_EQ(integers, (std::vector{4, 3, 3, 40, 40, 40, distributions[0], distributions[1], distributions[2],
                                   blocks[0], 19, blocks[2], 2, 2, 1, MPI_ORDER_FORTRAN}));
}

TEST_F(Conversions, SpecialRanksAndChoicesComeBackInTheProgramsNumbering) {
  const std::array<int, 2> ranks{MPI_PROC_NULL, 0};
  std::array<int, 2> translated{};
  MPI_Group_translate_ranks(group_of(world), 2, ranks.data(), MPI_GROUP_EMPTY, translated.data());
  EXPECT_EQ(translated, (std::array{MPI_PROC_NULL, MPI_UNDEFINED}));

  const int periodic = 0;
  OwnedComm line;
  MPI_Cart_create(world, 1, &size, &periodic, 0, line.out());
  int source = 0;
  int dest = 0;
  MPI_Cart_shift(line, 0, size, &source, &dest);
  EXPECT_EQ(std::pair(source, dest), std::pair(MPI_PROC_NULL, MPI_PROC_NULL));

  int choice = 0;
  MPI_Topo_test(line, &choice);
  EXPECT_EQ(choice, MPI_CART);
  MPI_Topo_test(world, &choice);
  EXPECT_EQ(choice, MPI_UNDEFINED);
  MPI_Comm_compare(world, line, &choice);
  EXPECT_EQ(choice, MPI_CONGRUENT);
  MPI_Query_thread(&choice);
  EXPECT_EQ(choice, MPI_THREAD_MULTIPLE);
}

TEST_F(Conversions, AddedErrorClassesFollowTheLastCode) {
  int added = 0;
  int code = 0;
  MPI_Add_error_class(&added);
  MPI_Add_error_code(added, &code);
  EXPECT_GT(added, MPI_ERR_LASTCODE);
  EXPECT_EQ(class_of(code), added);
  int* last_used = nullptr;
  int found = 0;
  MPI_Comm_get_attr(world, MPI_LASTUSEDCODE, static_cast<void*>(&last_used), &found);
  ASSERT_TRUE(found);
  EXPECT_GE(*last_used, added);
  EXPECT_TRUE(string_of(MPI_ERR_ARG).starts_with("MPI_ERR_ARG")) << string_of(MPI_ERR_ARG);
}

TEST_F(Conversions, ThePredefinedAttributeFunctionsCopyOrDoNot) {
  int kept = MPI_KEYVAL_INVALID;
  int dropped = MPI_KEYVAL_INVALID;
  MPI_Type_create_keyval(MPI_TYPE_DUP_FN, MPI_TYPE_NULL_DELETE_FN, &kept, nullptr);
  MPI_Type_create_keyval(MPI_TYPE_NULL_COPY_FN, MPI_TYPE_NULL_DELETE_FN, &dropped, nullptr);
  OwnedType original;
  OwnedType copy;
  MPI_Type_dup(MPI_INT, original.out());
  MPI_Type_set_attr(original, kept, &kept);
  MPI_Type_set_attr(original, dropped, &dropped);
  MPI_Type_dup(original, copy.out());

  void* value = nullptr;
  int found = 0;
  MPI_Type_get_attr(copy, kept, static_cast<void*>(&value), &found);
  EXPECT_EQ(value, &kept);
  MPI_Type_get_attr(copy, dropped, static_cast<void*>(&value), &found);
  EXPECT_FALSE(found);
  MPI_Type_free_keyval(&kept);
  MPI_Type_free_keyval(&dropped);
  EXPECT_EQ(kept, MPI_KEYVAL_INVALID);
}

template <class Length>
void add_if_long(void* in, void* in_out, Length* length, MPI_Datatype* type) {
  if (*type == MPI_LONG && *length == 1) *static_cast<long*>(in_out) += *static_cast<long*>(in);
}

TEST_F(Conversions, AnOperationGetsTheProgramsHandleAndWidthOfLength) {
  OwnedOp narrow;
  OwnedOp wide;
  MPI_Op_create(add_if_long<int>, 1, narrow.out());
  MPI_Op_create_c(add_if_long<MPI_Count>, 1, wide.out());
  const long one = 1;
  long sum = 0;
  MPI_Reduce_local(&one, &sum, 1, MPI_LONG, narrow);
  MPI_Reduce_local(&one, &sum, 1, MPI_LONG, wide);
  EXPECT_EQ(sum, 2);
}

TEST_F(Conversions, TextIsCutToTheRoomThatTheAbiPromises) {
  const OwnedComm comm = duplicate(world);
  MPI_Comm_set_name(comm, std::string(300, 'n').c_str());
  std::string room(MPI_MAX_OBJECT_NAME + 1, '!');
  int length = 0;
  MPI_Comm_get_name(comm, room.data(), &length);
  EXPECT_EQ(length, MPI_MAX_OBJECT_NAME - 1);
  EXPECT_EQ(room, std::string(length, 'n') + '\0' + '!');
}

TEST_F(Conversions, TheLibraryNamesItselfAndItsAbi) {
  std::string version(MPI_MAX_LIBRARY_VERSION_STRING, '\0');
  int number = 0;
  MPI_Get_library_version(version.data(), &number);
  EXPECT_TRUE(version.starts_with("Weft")) << version;
  EXPECT_EQ(MPIX_Query_cuda_support(), 0);
  int major = 0;
  MPI_Info sizes = MPI_INFO_NULL;
  int keys = 0;
  MPI_Abi_get_info(&sizes);
  MPI_Info_get_nkeys(sizes, &keys);
  EXPECT_EQ(keys, 3);
  MPI_Info_free(&sizes);
  MPI_Abi_get_version(&major, &number);
#ifdef MPI_ABI_VERSION
  EXPECT_EQ(major, 1);
#else
  EXPECT_EQ(major, -1);
#endif
}

#ifdef MPI_UB
TEST_F(Conversions, TheRemovedCallsAndMarkersStillWork) {
  std::array lengths{1, 1, 1};
  std::array<MPI_Aint, 3> places{-4, 0, 20};
  std::array<MPI_Datatype, 3> types{MPI_LB, MPI_INT, MPI_UB};
  OwnedType type;
  MPI_Type_struct(3, lengths.data(), places.data(), types.data(), type.out());
  std::array<MPI_Aint, 3> found{};
  MPI_Type_lb(type, found.data());
  MPI_Type_ub(type, &found[1]);
  MPI_Type_extent(type, &found[2]);
  EXPECT_EQ(found, (std::array<MPI_Aint, 3>{-4, 20, 24}));
}
#endif

}  // namespace
}  // namespace weft::test
