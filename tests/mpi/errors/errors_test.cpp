#include <set>

#include "mpi/harness/harness.hpp"

namespace weft::test {
namespace {

using Calls = std::vector<std::pair<MPI_Comm, int>>;

class ErrorHandlers : public Ranks {
 protected:
  ErrorHandlers() {
    calls.clear();
    MPI_Comm_create_errhandler(record, recorder.out());
  }

  static void record(MPI_Comm* comm, int* code, ...) { calls.emplace_back(*comm, class_of(*code)); }
  static int send_to_nobody(MPI_Comm comm) { return MPI_Send(nullptr, 0, MPI_INT, 99, 0, comm); }

  static inline Calls calls;
  OwnedErrhandler recorder;
};

TEST_F(ErrorHandlers, GetTheCommunicatorAndTheCodeEvenOnceFreed) {
  const OwnedComm comm = duplicate(world);
  MPI_Comm_set_errhandler(comm, recorder);
  MPI_Errhandler_free(recorder.out());
  EXPECT_TRUE(failed_with(send_to_nobody(comm), MPI_ERR_RANK, "MPI_Send: dest is 99"));
  EXPECT_EQ(MPI_Comm_call_errhandler(comm, MPI_ERR_QUOTA), MPI_SUCCESS);
  EXPECT_EQ(calls, (Calls{{comm, MPI_ERR_RANK}, {comm, MPI_ERR_QUOTA}}));
}

TEST_F(ErrorHandlers, AreInherited) {
  const OwnedComm parent = duplicate(world);
  MPI_Comm_set_errhandler(parent, recorder);
  const OwnedComm copy = duplicate(parent);
  const OwnedComm part = split(parent, 0, 0);
  send_to_nobody(copy);
  send_to_nobody(part);
  EXPECT_EQ(calls, (Calls{{copy, MPI_ERR_RANK}, {part, MPI_ERR_RANK}}));

  OwnedErrhandler inherited;
  MPI_Comm_get_errhandler(part, inherited.out());
  EXPECT_EQ(inherited.get(), recorder.get());
}

TEST_F(ErrorHandlers, AreFatalUntilSet) {
  OwnedErrhandler handler;
  MPI_Comm_get_errhandler(MPI_COMM_SELF, handler.out());
  EXPECT_EQ(handler.get(), MPI_ERRORS_ARE_FATAL);
}

TEST_F(ErrorHandlers, AFailedRequestGoesToItsOwnCommunicators) {
  const OwnedComm comm = duplicate(world);
  MPI_Comm_set_errhandler(comm, recorder);
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Irecv(nullptr, 0, MPI_INT, previous, 0, comm, &request);
  MPI_Send(&rank, 1, MPI_INT, next, 0, comm);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  EXPECT_EQ(calls, (Calls{{comm, MPI_ERR_TRUNCATE}}));
}

TEST(ErrorCodes, EachPredefinedClassIsItsOwnAndIsNamed) {
  for (const auto& [code, name] :
       std::vector<std::pair<int, std::string>>{{MPI_SUCCESS, "MPI_SUCCESS:"},
                                                {MPI_ERR_BUFFER, "MPI_ERR_BUFFER:"},
                                                {MPI_ERR_REQUEST, "MPI_ERR_REQUEST:"},
                                                {MPI_ERR_IN_STATUS, "MPI_ERR_IN_STATUS:"},
                                                {MPI_ERR_INFO, "MPI_ERR_INFO:"},
                                                {MPI_ERR_NO_MEM, "MPI_ERR_NO_MEM:"},
                                                {MPI_ERR_RMA_SYNC, "MPI_ERR_RMA_SYNC:"},
                                                {MPI_ERR_RMA_FLAVOR, "MPI_ERR_RMA_FLAVOR:"}}) {
    EXPECT_EQ(class_of(code), code);
    EXPECT_TRUE(string_of(code).starts_with(name)) << string_of(code);
  }
}

TEST(ErrorCodes, TheProgramAddsItsOwn) {
  int error_class = 0;
  int code = 0;
  int code_in_predefined = 0;
  MPI_Add_error_class(&error_class);
  MPI_Add_error_code(error_class, &code);
  MPI_Add_error_code(MPI_ERR_IO, &code_in_predefined);
  MPI_Add_error_string(code, "the thread broke");

  EXPECT_GT(error_class, MPI_ERR_LASTCODE);
  EXPECT_EQ((std::set{error_class, code, code_in_predefined}).size(), 3U);
  EXPECT_EQ(class_of(error_class), error_class);
  EXPECT_EQ(class_of(code), error_class);
  EXPECT_EQ(class_of(code_in_predefined), MPI_ERR_IO);
  EXPECT_EQ(string_of(code), "the thread broke");
  EXPECT_EQ(string_of(error_class), "");

  int* last_used = nullptr;
  int is_set = 0;
  MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_LASTUSEDCODE, &last_used, &is_set);
  EXPECT_EQ(*last_used, error_class);

  const ReturnErrors returning;
  EXPECT_TRUE(failed_with(MPI_Add_error_string(MPI_ERR_IO, "mine"), MPI_ERR_ARG, "errorcode is"));
  EXPECT_TRUE(failed_with(MPI_Add_error_code(code, &is_set), MPI_ERR_ARG, "a code, not a class"));
  EXPECT_TRUE(failed_with(MPI_Error_class(-5, &is_set), MPI_ERR_ARG, "errorcode is -5"));
}

#if MPI_VERSION >= 5
TEST(ErrorCodes, TheProgramRemovesItsOwnFromTheInsideOut) {
  const ReturnErrors returning;
  int error_class = 0;
  int code = 0;
  MPI_Add_error_class(&error_class);
  MPI_Add_error_code(error_class, &code);
  MPI_Add_error_string(code, "the thread broke");

  EXPECT_TRUE(failed_with(MPI_Remove_error_class(error_class), MPI_ERR_ARG, "still has codes"));
  EXPECT_TRUE(failed_with(MPI_Remove_error_code(code), MPI_ERR_ARG, "still has a string"));
  EXPECT_EQ(MPI_Remove_error_string(code), MPI_SUCCESS);
  EXPECT_EQ(MPI_Remove_error_code(code), MPI_SUCCESS);
  EXPECT_EQ(MPI_Remove_error_class(error_class), MPI_SUCCESS);
  EXPECT_TRUE(failed_with(MPI_Error_class(error_class, &code), MPI_ERR_ARG, "no error code"));
}
#endif

}  // namespace
}  // namespace weft::test
