#pragma once

#include "mpi/communicator/comm.hpp"
#include "mpi/datatype/data.hpp"

// The checks that several collectives share.
namespace weft::mpi::collective {

[[noreturn]] void reject_root(int root, const Comm& comm);
[[noreturn]] void reject_in_place(const char* name);
[[noreturn]] void reject_alias(const void* buffer);

inline void check_root(int root, const Comm& comm) {
  if (root < 0 || root >= comm.size()) reject_root(root, comm);
}

/// For Data or Blocks that matter on this rank.
inline void check_present(const auto& buffer, const char* name) {
  if (buffer.is_absent()) reject_in_place(name);
}

/// A reduction's input: `send`, or `receive` for MPI_IN_PLACE.
[[nodiscard]] inline const Data* input_of(const Data& send, const Data& receive) {
  check_present(receive, "recvbuf");
  if (send.is_absent()) return &receive;
  if (send.base == receive.base && send.base != nullptr && receive.size() != 0) reject_alias(send.base);
  return &send;
}

}  // namespace weft::mpi::collective
