#pragma once

#include <functional>

#include "mpi/pt2pt/request_list.hpp"
#include "mpi/pt2pt/status.hpp"

// Requests for the program's own work.
namespace weft::mpi {

/// The program's functions. They run on its threads with no lock held, and each returns an error code.
struct RequestCallbacks {
  std::function<int(Status& status)> query;
  std::function<int()> free;
  std::function<int(bool is_complete)> cancel;
};

[[nodiscard]] Handle start_generalized(RequestCallbacks callbacks);
void complete_generalized(const RequestList& request);

}  // namespace weft::mpi
