#pragma once

#include <functional>

#include "mpi/harness/harness.hpp"

namespace weft::test {

/// Makes a collective call in one of its three forms.
struct Form {
  enum Kind : std::uint8_t { blocking, nonblocking, persistent };

  template <class Now, class Later, class Prepare, class... Arguments>
  void call(Now now, Later later, Prepare prepare, Arguments... arguments) const {
    MPI_Request request = MPI_REQUEST_NULL;
    if (kind == blocking) {
      now(arguments...);
    } else if (kind == nonblocking) {
      later(arguments..., &request);
    } else {
      prepare(arguments..., MPI_INFO_NULL, &request);
      for (int start = 1; start < starts; ++start) {
        MPI_Start(&request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
      }
      MPI_Start(&request);
    }
    meanwhile();
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    if (kind == persistent) MPI_Request_free(&request);
  }

  Kind kind = blocking;
  int starts = 1;
  /// Runs while the request is pending.
  std::function<void()> meanwhile = [] {};
};

/// The first three arguments of Form::call(): WEFT_FORMS(Bcast, Ibcast).
#define WEFT_FORMS(NAME, NONBLOCKING) MPI_##NAME, MPI_##NONBLOCKING, MPI_##NAME##_init

}  // namespace weft::test
