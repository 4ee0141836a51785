#pragma once

#include "mpi/abi/entry/callbacks.hpp"
#include "mpi/abi/entry/requests.hpp"
#include "mpi/pt2pt/generalized.hpp"

// The program's functions behind a generalized request.
namespace weft::mpi::abi {

/// The inverse of `status_format`, for any numbers that a program may have put there.
[[nodiscard]] inline Status status_in(const MPI_Status& ours) noexcept {
  const int rank = ours.MPI_SOURCE == MPI_PROC_NULL ? proc_null : ours.MPI_SOURCE;
  return {ours.MPI_SOURCE == MPI_ANY_SOURCE ? any_source : rank,
          ours.MPI_TAG == MPI_ANY_TAG ? any_tag : ours.MPI_TAG, size_in(ours), is_cancelled(ours)};
}

/// The functions take `extra_state` as they take it in C.
template <class Query, class Free, class Cancel>
[[nodiscard]] RequestCallbacks request_callbacks(Query query, Free free, Cancel cancel, void* extra_state) {
  return {
      .query =
          [=](Status& status) {
            MPI_Status ours{};
            status_format.write(&ours, 0, status);
            const int code = query(extra_state, &ours);
            status = status_in(ours);
            return callback_outcome(code);
          },
      .free = [=] { return callback_outcome(free(extra_state)); },
      .cancel = [=](bool is_complete) { return callback_outcome(cancel(extra_state, is_complete ? 1 : 0)); },
  };
}

}  // namespace weft::mpi::abi
