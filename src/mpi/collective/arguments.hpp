#pragma once

#include "mpi/communicator/comm.hpp"
#include "mpi/datatype/data.hpp"

// The checks that several collectives share.
namespace weft::mpi::collective {

[[noreturn]] void reject_root(int root, const Comm& comm);
[[noreturn]] void reject_in_place(const char* name);
[[noreturn]] void reject_alias(const void* buffer);

inline void check_root(int root, const Comm& comm) {
  const bool is_on_our_side = comm.is_inter() && (root == root_here || root == proc_null);
  if (static_cast<std::size_t>(root) >= comm.peers().size() && !is_on_our_side) reject_root(root, comm);
}

/// For Data or Blocks that matter on this rank.
inline void check_present(const auto& buffer, const char* name) {
  if (buffer.is_absent()) reject_in_place(name);
}

/// For one that may be MPI_IN_PLACE, unless the data crosses to another group.
inline void check_present_if_inter(const auto& buffer, const char* name, const Comm& comm) {
  if (comm.is_inter()) check_present(buffer, name);
}

/// A reduction's input: `send`, or `receive` for MPI_IN_PLACE.
[[nodiscard]] inline const Data* input_of(const Data& send, const Data& receive) {
  check_present(receive, "recvbuf");
  if (send.is_absent()) return &receive;
  if (send.base == receive.base && send.base != nullptr && receive.size() != 0) reject_alias(send.base);
  return &send;
}

}  // namespace weft::mpi::collective
