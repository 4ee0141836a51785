#include "mpi/collective/arguments.hpp"

#include <fmt/core.h>

#include "mpi/common/problem.hpp"

namespace weft::mpi::collective {

void reject_root(int root, const Comm& comm) {
  const std::string ranks =
      fmt::format("the {}'s ranks are 0 to {}", comm.is_inter() ? "remote group" : "communicator",
                  comm.peers().size() - 1);
  if (root == proc_null) reject(ErrorClass::root, "root", "MPI_PROC_NULL", ranks);
  if (root == root_here) reject(ErrorClass::root, "root", "MPI_ROOT", ranks);
  if (root == any_source) reject(ErrorClass::root, "root", "MPI_ANY_SOURCE", ranks);
  reject(ErrorClass::root, "root", root, ranks);
}

void reject_in_place(const char* name) {
  reject(ErrorClass::buffer, name, "MPI_IN_PLACE", "this rank must give a buffer there");
}

void reject_alias(const void* buffer) {
  reject(ErrorClass::buffer, "sendbuf", fmt::format("{}", buffer),
         "so is recvbuf: pass MPI_IN_PLACE instead");
}

}  // namespace weft::mpi::collective
