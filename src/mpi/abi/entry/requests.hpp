#pragma once

#include <cstring>

#include "mpi/abi/entry/handles.hpp"
#include "mpi/abi/entry/numbering.hpp"
#include "mpi/abi/entry/values.hpp"
#include "mpi/common/problem.hpp"
#include "mpi/pt2pt/request_list.hpp"
#include "mpi/pt2pt/status.hpp"

// Requests and statuses, which MPI's logic reads and writes in the program's own memory.
namespace weft::mpi::abi {

inline void write_status(void* first, std::size_t index, const Status& status) noexcept {
  MPI_Status& ours = static_cast<MPI_Status*>(first)[index];
  ours.MPI_SOURCE = our_rank(status.source);
  ours.MPI_TAG = our_tag(status.tag);
  set_outcome(ours, status.size, status.cancelled);
}

inline constexpr StatusOut::Format status_format{
    .write = write_status,
    .write_with_success =
        [](void* first, std::size_t index, const Status& status) noexcept {
          write_status(first, index, status);
          static_cast<MPI_Status*>(first)[index].MPI_ERROR = MPI_SUCCESS;
        },
    .write_error =
        [](void* first, std::size_t index, ErrorClass error) noexcept {
          static_cast<MPI_Status*>(first)[index].MPI_ERROR = our_error(static_cast<int>(error));
        },
};

inline void set_size(MPI_Status& status, Count size) noexcept {
  set_outcome(status, size, is_cancelled(status));
}
inline void set_cancelled(MPI_Status& status, bool cancelled) noexcept {
  set_outcome(status, size_in(status), cancelled);
}

/// A status has the same layout in C and in both Fortran bindings.
inline void copy_status(const void* from, void* to) noexcept {
  static_assert(sizeof(MPI_Status) == MPI_F_STATUS_SIZE * sizeof(MPI_Fint));
  std::memmove(to, from, sizeof(MPI_Status));
}

class RequestResult {
 public:
  explicit RequestResult(Given<MPI_Request*> result) : to_(not_null(result)) {}

  RequestResult& operator=(Handle request) noexcept {
    *to_ = handle_from<MPI_Request>(static_cast<std::uint32_t>(request));
    return *this;
  }

 private:
  MPI_Request* to_;
};

/// A request that the program passed by value.
struct RequestCopy {
  MPI_Request handle;
  operator RequestList() noexcept { return {&handle, 1, MPI_REQUEST_NULL}; }
};

[[noreturn, gnu::cold]] inline void reject_ignored_status(const char* name) {
  reject(ErrorClass::arg, name, "MPI_STATUS_IGNORE", "the call needs a status");
}

namespace from {

[[nodiscard]] inline RequestResult request_result(Given<MPI_Request*> result) {
  return RequestResult(result);
}
[[nodiscard]] inline RequestCopy request_copy(Given<MPI_Request> request) noexcept { return {request.value}; }

[[nodiscard]] inline RequestList request(Given<MPI_Request*> request) {
  return {not_null(request, ErrorClass::request), 1, MPI_REQUEST_NULL};
}

[[nodiscard]] inline RequestList requests(Given<MPI_Request*> first, int count) {
  return {array(first, count).data(), static_cast<std::size_t>(count), MPI_REQUEST_NULL};
}

/// For the calls that change no handle.
[[nodiscard]] inline RequestList kept_requests(Given<const MPI_Request*> first, int count) {
  return requests({const_cast<MPI_Request*>(first.value), first.name}, count);
}

[[nodiscard]] inline StatusOut status_result(Given<MPI_Status*> first, int count = 1) {
  if (first.value == MPI_STATUS_IGNORE) return {};
  return {array(first, count).data(), status_format};
}

template <class S>
[[nodiscard]] S& status(Given<S*> status) {
  if (status.value == MPI_STATUS_IGNORE) reject_ignored_status(status.name);
  if (status.value == MPI_F08_STATUS_IGNORE || status.value == MPI_F08_STATUSES_IGNORE)
    reject_ignored_status(status.name);
  return *not_null(status);
}

template <class Fint>
[[nodiscard]] Fint& fortran_status(Given<Fint*> status) {
  if (status.value == MPI_F_STATUS_IGNORE || status.value == MPI_F_STATUSES_IGNORE)
    reject_ignored_status(status.name);
  return *not_null(status);
}

}  // namespace from
}  // namespace weft::mpi::abi
