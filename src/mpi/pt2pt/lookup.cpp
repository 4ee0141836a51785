#include "mpi/pt2pt/lookup.hpp"

#include <fmt/core.h>

namespace weft::mpi {

void reject_request(const RequestList& list, std::size_t index, const char* objection) {
  reject(ErrorClass::request, list.size() == 1 ? "request" : element_name("array_of_requests", index),
         list[index] == list.null() ? "MPI_REQUEST_NULL" : fmt::format("{:#x}", list[index]), objection);
}

}  // namespace weft::mpi
