#include <array>
#include <climits>
#include <exception>

#include "mpi/harness/harness.hpp"

namespace weft::test {
namespace {

#define EXPECT_REFUSED(call, error_class, text) EXPECT_TRUE(failed_with(call, error_class, text))

#ifdef OMPI_AFFINITY_STRING_MAX
constexpr bool is_open_mpi = true;
#else
constexpr bool is_open_mpi = false;
#endif

/// A handle of any kind, as one of another.
template <class To, class From>
To forged(From from) {
  return (To)(std::uintptr_t)from;  // The ABI decides which sort of cast this takes.
}

class WrongArguments : public Ranks {
 protected:
  int send(const void* buffer, int count, MPI_Datatype type) const {
    return MPI_Send(buffer, count, type, MPI_PROC_NULL, 0, world);
  }

  ReturnErrors returning;
  int value = 0;
  std::vector<int> values = std::vector<int>(size);
  std::vector<int> ones = std::vector<int>(size, 1);
};

TEST_F(WrongArguments, NullHandlesAreNamed) {
  EXPECT_REFUSED(MPI_Barrier(MPI_COMM_NULL), MPI_ERR_COMM, "MPI_Barrier: comm is MPI_COMM_NULL");
  EXPECT_REFUSED(send(&value, 1, MPI_DATATYPE_NULL), MPI_ERR_TYPE, "MPI_Send: datatype is MPI_DATATYPE_NULL");
  EXPECT_REFUSED(MPI_Group_size(MPI_GROUP_NULL, &value), MPI_ERR_GROUP, "group is MPI_GROUP_NULL");
  EXPECT_REFUSED(MPI_Op_commutative(MPI_OP_NULL, &value), MPI_ERR_OP, "op is MPI_OP_NULL");
  EXPECT_REFUSED(MPI_Info_get_nkeys(MPI_INFO_NULL, &value), MPI_ERR_INFO, "info is MPI_INFO_NULL");
  EXPECT_REFUSED(MPI_Comm_set_errhandler(world, MPI_ERRHANDLER_NULL),
                 is_open_mpi ? MPI_ERR_ARG : MPI_ERR_ERRHANDLER, "MPI_ERRHANDLER_NULL");
  EXPECT_REFUSED(MPI_Comm_set_attr(world, MPI_KEYVAL_INVALID, &value), MPI_ERR_KEYVAL, "MPI_KEYVAL_INVALID");
}

TEST_F(WrongArguments, WildHandlesAreNotFollowed) {
  for (const unsigned bits : {0U, 0x1230U, 0xC1FF'FFFFU, 0xC9FF'FFFFU, 0xFFFF'FFFFU}) {
    EXPECT_REFUSED(MPI_Barrier(forged<MPI_Comm>(bits)), MPI_ERR_COMM, "comm is 0x");
    EXPECT_REFUSED(send(&value, 1, forged<MPI_Datatype>(bits)), MPI_ERR_TYPE, "datatype is 0x");
    EXPECT_REFUSED(MPI_Op_commutative(forged<MPI_Op>(bits), &value), MPI_ERR_OP, "op is 0x");
  }
}

TEST_F(WrongArguments, HandlesOfAnotherKindAreRecognised) {
  EXPECT_REFUSED(MPI_Barrier(forged<MPI_Comm>(MPI_INT)), MPI_ERR_COMM,
                 "comm is MPI_INT, but it must be a comm");
  const OwnedGroup group = group_of(world);
  EXPECT_REFUSED(MPI_Barrier(forged<MPI_Comm>(group.get())), MPI_ERR_COMM, "a group, but it must be a comm");
}

TEST_F(WrongArguments, AFreedHandleIsInvalidEvenWhileItsObjectLives) {
  MPI_Datatype inner = MPI_DATATYPE_NULL;
  OwnedType outer;
  MPI_Type_contiguous(2, MPI_INT, &inner);
  MPI_Type_contiguous(2, inner, outer.out());
  MPI_Datatype stale = inner;
  MPI_Type_free(&inner);
  EXPECT_EQ(inner, MPI_DATATYPE_NULL);
  EXPECT_REFUSED(MPI_Type_size(stale, &value), MPI_ERR_TYPE, "that was freed");
  EXPECT_REFUSED(MPI_Type_free(&stale), MPI_ERR_TYPE, "that was freed");
}

TEST_F(WrongArguments, WhatIsPredefinedCannotBeFreed) {
  MPI_Info environment = MPI_INFO_ENV;
  EXPECT_REFUSED(MPI_Info_free(&environment), MPI_ERR_INFO, "info is MPI_INFO_ENV");
  EXPECT_EQ(environment, MPI_INFO_ENV);
  int key = MPI_TAG_UB;
  EXPECT_REFUSED(MPI_Comm_free_keyval(&key), MPI_ERR_KEYVAL, "comm_keyval is MPI_TAG_UB");
  void* attribute = nullptr;
  EXPECT_REFUSED(MPI_Comm_get_attr(world, MPI_WIN_BASE, &attribute, &value), MPI_ERR_KEYVAL, "MPI_WIN_BASE");
}

TEST_F(WrongArguments, NullPointers) {
  EXPECT_REFUSED(MPI_Comm_rank(world, nullptr), MPI_ERR_ARG, "MPI_Comm_rank: rank is NULL");
  EXPECT_REFUSED(MPI_Comm_free(nullptr), MPI_ERR_ARG, "comm is NULL");
  EXPECT_REFUSED(MPI_Isend(&value, 1, MPI_INT, rank, 0, world, nullptr), MPI_ERR_ARG, "request is NULL");
  EXPECT_REFUSED(MPI_Waitall(1, nullptr, MPI_STATUSES_IGNORE), MPI_ERR_ARG, "array_of_requests is NULL");
  EXPECT_REFUSED(MPI_Comm_set_name(world, nullptr), MPI_ERR_ARG, "comm_name is NULL");
  EXPECT_REFUSED(MPI_Op_create(nullptr, 1, OwnedOp().out()), MPI_ERR_ARG, "user_fn is NULL");
  EXPECT_REFUSED(MPI_Get_count(MPI_STATUS_IGNORE, MPI_INT, &value), MPI_ERR_ARG,
                 "status is MPI_STATUS_IGNORE");
  EXPECT_REFUSED(send(nullptr, 1, MPI_INT), MPI_ERR_BUFFER, "buf is NULL");
  EXPECT_EQ(send(nullptr, 0, MPI_INT), MPI_SUCCESS);
  EXPECT_EQ(MPI_Waitall(0, nullptr, nullptr), MPI_SUCCESS);
}

TEST_F(WrongArguments, Counts) {
  EXPECT_REFUSED(send(&value, -3, MPI_INT), MPI_ERR_COUNT, "MPI_Send: count is -3");
  EXPECT_REFUSED(MPI_Send_c(&value, LLONG_MAX / 2, MPI_INT, MPI_PROC_NULL, 0, world), MPI_ERR_COUNT,
                 "MPI_Send_c: count is 4611686018427387903");
  std::vector<int> counts = ones;
  counts.back() = -2;
  EXPECT_REFUSED(
      MPI_Allgatherv(&value, 1, MPI_INT, values.data(), counts.data(), ones.data(), MPI_INT, world),
      MPI_ERR_COUNT, "recvcounts[" + std::to_string(last) + "] is -2");
}

TEST_F(WrongArguments, Datatypes) {
  OwnedType uncommitted;
  MPI_Type_contiguous(1, MPI_INT, uncommitted.out());
  EXPECT_REFUSED(send(&value, 1, uncommitted), MPI_ERR_TYPE, "MPI_Type_commit was not called");
  const std::array lengths{1, 1};
  const std::array<MPI_Aint, 2> places{0, 8};
  const std::array<MPI_Datatype, 2> types{MPI_INT, MPI_DATATYPE_NULL};
  EXPECT_REFUSED(MPI_Type_create_struct(2, lengths.data(), places.data(), types.data(), OwnedType().out()),
                 MPI_ERR_TYPE, "array_of_types[1] is MPI_DATATYPE_NULL");
}

TEST_F(WrongArguments, InPlaceWhereItIsNotAllowed) {
  EXPECT_REFUSED(send(MPI_IN_PLACE, 1, MPI_INT), MPI_ERR_BUFFER, "buf is MPI_IN_PLACE");
  EXPECT_REFUSED(MPI_Allreduce(&value, MPI_IN_PLACE, 1, MPI_INT, MPI_SUM, world), MPI_ERR_BUFFER,
                 "recvbuf is MPI_IN_PLACE");
}

TEST_F(WrongArguments, NegativeRanksAndTagsAreJudgedInTheProgramsNumbering) {
  for (int number = -5; number < 0; ++number) {
    const std::string is = " is " + std::to_string(number);
    const auto expect = [&](bool is_valid, int code, int error_class, const std::string& name) {
      EXPECT_TRUE(is_valid ? code == MPI_SUCCESS
                           : static_cast<bool>(failed_with(code, error_class, name + is)))
          << name << is << ": " << string_of(code);
    };
    expect(number == MPI_PROC_NULL, MPI_Send(&value, 1, MPI_INT, number, 0, world), MPI_ERR_RANK, "dest");
    expect(false, MPI_Send(&value, 1, MPI_INT, MPI_PROC_NULL, number, world), MPI_ERR_TAG, "tag");
    expect(number == MPI_PROC_NULL || number == MPI_ANY_SOURCE,
           MPI_Iprobe(number, 0, world, &value, MPI_STATUS_IGNORE), MPI_ERR_RANK, "source");
    expect(number == MPI_ANY_TAG, MPI_Iprobe(0, number, world, &value, MPI_STATUS_IGNORE), MPI_ERR_TAG,
           "tag");
    const std::string root = number == MPI_ROOT        ? " is MPI_ROOT"
                             : number == MPI_PROC_NULL ? " is MPI_PROC_NULL"
                                                       : is;
    EXPECT_TRUE(failed_with(MPI_Bcast(&value, 1, MPI_INT, number, world), MPI_ERR_ROOT, "root" + root));
  }
}

TEST_F(WrongArguments, AWrongChoiceListsTheRightOnes) {
  const int one = 1;
  EXPECT_REFUSED(MPI_Type_create_subarray(1, &one, &one, &value, 99, MPI_INT, OwnedType().out()), MPI_ERR_ARG,
                 "order is 99, but it must be MPI_ORDER_C or MPI_ORDER_FORTRAN");
  EXPECT_REFUSED(MPI_Comm_split_type(world, 99, 0, MPI_INFO_NULL, OwnedComm().out()), MPI_ERR_ARG,
                 "split_type is 99, but it must be MPI_UNDEFINED, MPI_COMM_TYPE_SHARED");
  for (const int code : {-1, INT_MAX}) {
    EXPECT_REFUSED(MPI_Error_class(code, &value), MPI_ERR_ARG, "errorcode is " + std::to_string(code));
  }
}

TEST_F(WrongArguments, WhatDoesNotMatterIsNotLookedAt) {
  const bool is_root = rank == 0;
  value = rank + 10;
  values[0] = 10;
  EXPECT_EQ(is_root ? MPI_Gather(MPI_IN_PLACE, -1, MPI_DATATYPE_NULL, values.data(), 1, MPI_INT, 0, world)
                    : MPI_Gather(&value, 1, MPI_INT, nullptr, -1, MPI_DATATYPE_NULL, 0, world),
            MPI_SUCCESS);
  EXPECT_EQ(values.back(), is_root ? last + 10 : 0);

  const std::vector<int> zeros(size);
  EXPECT_EQ(
      is_root ? MPI_Scatterv(values.data(), ones.data(), zeros.data(), MPI_INT, &value, 1, MPI_INT, 0, world)
              : MPI_Scatterv(nullptr, nullptr, nullptr, MPI_DATATYPE_NULL, &value, 1, MPI_INT, 0, world),
      MPI_SUCCESS);
  EXPECT_EQ(value, 10);

  int before = 0;
  EXPECT_EQ(MPI_Exscan(&value, is_root ? nullptr : &before, 1, MPI_INT, MPI_SUM, world), MPI_SUCCESS);
  EXPECT_EQ(before, 10 * rank);
}

TEST_F(WrongArguments, TheToolInterfaceCallsNoErrorHandler) {
  MPI_Comm_set_errhandler(world, MPI_ERRORS_ARE_FATAL);
  EXPECT_EQ(MPI_T_cvar_get_num(&value), MPI_T_ERR_NOT_INITIALIZED);
}

TEST_F(WrongArguments, AnotherFortranCompilerMustAgreeWithOurs) {
  int zero = 0;
  const auto set_booleans = [&](int bytes, int truth) {
    return MPI_Abi_set_fortran_booleans(bytes, &truth, &zero);
  };
  EXPECT_REFUSED(set_booleans(3, 1), MPI_ERR_ARG, "logical_size is 3");
  EXPECT_REFUSED(set_booleans(4, -1), MPI_ERR_ABI, ".TRUE. is always 1");
  EXPECT_EQ(set_booleans(4, 1), MPI_SUCCESS);
  EXPECT_REFUSED(set_booleans(4, 1), MPI_ERR_ABI, "it was called before");

  MPI_Info info = MPI_INFO_NULL;
  MPI_Abi_get_fortran_info(&info);
  ASSERT_EQ(info == MPI_INFO_NULL, is_open_mpi);
  if (is_open_mpi) MPI_Info_create(&info);
  EXPECT_EQ(MPI_Abi_set_fortran_info(info), MPI_SUCCESS);
  MPI_Info_set(info, "mpi_integer_size", "8");
  EXPECT_REFUSED(MPI_Abi_set_fortran_info(info), MPI_ERR_ABI,
                 "mpi_integer_size is 8, but in Weft it is always 4");
  MPI_Info_free(&info);
}

struct Thrown {
  MPI_Comm comm;
  int code;
};

void throw_error(MPI_Comm* comm, int* code, ...) { throw Thrown{*comm, *code}; }

TEST_F(WrongArguments, TheCallsOwnHandlerGetsTheErrorAndMayThrow) {
  OwnedErrhandler throwing;
  MPI_Comm_create_errhandler(throw_error, throwing.out());
  const OwnedComm comm = duplicate(world);
  MPI_Comm_set_errhandler(comm, throwing);
  try {
    MPI_Send(&value, 1, MPI_DATATYPE_NULL, 0, 0, comm);
    ADD_FAILURE() << "nothing was thrown";
  } catch (const Thrown& thrown) {
    EXPECT_EQ(thrown.comm, comm.get());
    EXPECT_EQ(thrown.code, MPI_ERR_TYPE);
  }
  EXPECT_EQ(std::uncaught_exceptions(), 0);
  EXPECT_EQ(MPI_Barrier(comm), MPI_SUCCESS);
}

TEST_F(WrongArguments, AnExceptionFromAnOperationPassesThrough) {
  OwnedOp op;
  MPI_Op_create([](void*, void*, int*, MPI_Datatype*) { throw Thrown{}; }, 1, op.out());
  EXPECT_THROW(MPI_Reduce_local(ones.data(), &value, 1, MPI_INT, op), Thrown);
  EXPECT_EQ(std::uncaught_exceptions(), 0);
}

}  // namespace
}  // namespace weft::test
