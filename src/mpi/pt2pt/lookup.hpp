#pragma once

#include "mpi/pt2pt/request.hpp"
#include "mpi/pt2pt/request_list.hpp"

// From the handles in a program's list to requests. These need the engine held.
namespace weft::mpi {

[[noreturn, gnu::cold]] void reject_request(const RequestList& list, std::size_t index,
                                            const char* objection);

/// Null for MPI_REQUEST_NULL.
[[gnu::always_inline]] inline Request* request_at(const RequestList& list, std::size_t index) {
  const std::uint64_t bits = list[index];
  Request* request = request_table.find(bits);
  if (request == nullptr && bits != list.null()) [[unlikely]] {
    reject_request(list, index, "that is no request, or one that has been completed or freed");
  }
  return request;
}

[[gnu::always_inline]] inline Request* active_at(const RequestList& list, std::size_t index) {
  Request* request = request_at(list, index);
  return request != nullptr && request->is_active ? request : nullptr;
}

inline Request& required_at(const RequestList& list, std::size_t index) {
  Request* request = request_at(list, index);
  if (request == nullptr) reject_request(list, index, "this call needs a request");
  return *request;
}

/// The activity behind a request, which the program may have freed while it was pending.
template <class T>
T& activity_of(const RequestList& request, const char* objection) {
  T* activity = dynamic_cast<T*>(request_table.find_activity(request[0]));
  if (activity == nullptr) reject_request(request, 0, objection);
  return *activity;
}

}  // namespace weft::mpi
