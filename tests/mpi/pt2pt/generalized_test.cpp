#include <array>
#include <thread>

#include "mpi/harness/harness.hpp"

namespace weft::test {
namespace {

// `calls` gets a letter for each callback: query, free, and cancel before or after completion.
class Generalized : public Ranks {
 protected:
  Generalized() {
    const auto query = [](void* state, MPI_Status* status) {
      static_cast<Generalized*>(state)->calls += 'q';
      status->MPI_SOURCE = MPI_PROC_NULL;
      status->MPI_TAG = 12;
      return MPI_Status_set_elements(status, MPI_INT, 3);
    };
    const auto free = [](void* state) {
      static_cast<Generalized*>(state)->calls += 'f';
      MPI_Barrier(MPI_COMM_SELF);  // No lock is held.
      return static_cast<Generalized*>(state)->code_of_free;
    };
    const auto cancel = [](void* state, int is_complete) {
      static_cast<Generalized*>(state)->calls += is_complete != 0 ? 'C' : 'c';
      return MPI_SUCCESS;
    };
    MPI_Grequest_start(query, free, cancel, this, &request);
  }

  MPI_Request request = MPI_REQUEST_NULL;
  std::string calls;
  int code_of_free = MPI_SUCCESS;
};

TEST_F(Generalized, EachCallbackRunsWhenTheStandardSays) {
  int is_done = -1;
  MPI_Test(&request, &is_done, MPI_STATUS_IGNORE);
  EXPECT_EQ(is_done, 0);
  MPI_Cancel(&request);
  MPI_Grequest_complete(request);
  MPI_Cancel(&request);
  MPI_Request_get_status(request, &is_done, MPI_STATUS_IGNORE);
  MPI_Status status{};
  MPI_Wait(&request, &status);
  EXPECT_EQ(calls, "cCqqf");
  EXPECT_EQ(status.MPI_SOURCE, MPI_PROC_NULL);
  EXPECT_EQ(status.MPI_TAG, 12);
  EXPECT_EQ(count_of(status, MPI_INT), 3);
  EXPECT_EQ(request, MPI_REQUEST_NULL);
}

TEST_F(Generalized, AFreedRequestEndsWhenItIsCompleted) {
  const MPI_Request copy = request;
  MPI_Request_free(&request);
  EXPECT_EQ(calls, "");
  MPI_Grequest_complete(copy);
  EXPECT_EQ(calls, "f");
}

TEST_F(Generalized, AnotherThreadEndsAWait) {
  const std::jthread other([copy = request] { MPI_Grequest_complete(copy); });
  int index = -1;
  MPI_Waitany(1, &request, &index, MPI_STATUS_IGNORE);
  EXPECT_EQ(index, 0);
  EXPECT_EQ(calls, "qf");
}

TEST_F(Generalized, ACallbacksCodeIsReportedInItsStatus) {
  const ReturnErrors errors;
  code_of_free = MPI_ERR_IO;
  MPI_Grequest_complete(request);
  EXPECT_TRUE(failed_with(MPI_Grequest_complete(request), MPI_ERR_REQUEST, "completed before"));
  std::array<MPI_Request, 3> requests{MPI_REQUEST_NULL, request, MPI_REQUEST_NULL};
  std::array<MPI_Status, 3> statuses{};
  for (MPI_Status& status : statuses) status.MPI_ERROR = MPI_ERR_OTHER;
  EXPECT_TRUE(failed_with(MPI_Waitall(3, requests.data(), statuses.data()), MPI_ERR_IN_STATUS, "free_fn"));
  EXPECT_EQ(statuses[0].MPI_ERROR, MPI_SUCCESS);
  EXPECT_EQ(statuses[1].MPI_ERROR, MPI_ERR_IO);
  EXPECT_EQ(statuses[2].MPI_ERROR, MPI_SUCCESS);
}

TEST_F(Generalized, AskingForStatusesLeavesTheRequests) {
  const std::array<MPI_Request, 2> requests{MPI_REQUEST_NULL, request};
  std::array<MPI_Status, 2> statuses{};
  std::array<int, 2> indices{};
  int is_done = -1;
  int count = -1;
  MPI_Request_get_status_all(2, requests.data(), &is_done, statuses.data());
  EXPECT_EQ(is_done, 0);
  MPI_Request_get_status_some(2, requests.data(), &count, indices.data(), statuses.data());
  EXPECT_EQ(count, 0);

  MPI_Grequest_complete(request);
  MPI_Request_get_status_all(2, requests.data(), &is_done, statuses.data());
  EXPECT_EQ(is_done, 1);
  EXPECT_EQ(statuses[1].MPI_TAG, 12);
  MPI_Request_get_status_some(2, requests.data(), &count, indices.data(), statuses.data());
  EXPECT_EQ(count, 1);
  EXPECT_EQ(indices[0], 1);
  MPI_Request_get_status_any(2, requests.data(), &indices[1], &is_done, MPI_STATUS_IGNORE);
  EXPECT_EQ(indices[1], 1);
  EXPECT_EQ(requests[1], request);
  MPI_Request_free(&request);
  EXPECT_EQ(calls, "qqqf");
}

}  // namespace
}  // namespace weft::test
