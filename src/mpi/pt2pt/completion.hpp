#pragma once

#include "mpi/pt2pt/request_list.hpp"
#include "mpi/pt2pt/status.hpp"

// What a program does with requests. A `request` is a list of one. Indexes count from zero, and an index
// or a count is `undefined` where the standard says so.
namespace weft::mpi {

/// What a test does with a request that is done. MPI_Request_get_status and its kin keep it.
enum class Then : bool { retire, keep };

void wait(const RequestList& request, StatusOut status);
[[nodiscard]] bool test(const RequestList& request, StatusOut status, Then then);

void wait_all(const RequestList& requests, StatusOut statuses);
[[nodiscard]] bool test_all(const RequestList& requests, StatusOut statuses, Then then);

// These write their results straight to the program's memory, since they also do so when they raise.
void wait_any(const RequestList& requests, int& index, StatusOut status);
void test_any(const RequestList& requests, int& index, int& flag, StatusOut status, Then then);
void wait_some(const RequestList& requests, int& count, int* indices, StatusOut statuses);
void test_some(const RequestList& requests, int& count, int* indices, StatusOut statuses, Then then);

void start(const RequestList& requests);
void cancel(const RequestList& request);
void free_request(const RequestList& request);

}  // namespace weft::mpi
