#include "mpi/pt2pt/transfer.hpp"

#include <fmt/core.h>

namespace weft::mpi {

void reject_rank(const char* name, int rank, const Comm& comm) {
  const std::string ranks = fmt::format("the communicator's ranks are 0 to {}", comm.peers().size() - 1);
  if (rank == any_source) reject(ErrorClass::rank, name, "MPI_ANY_SOURCE", ranks);
  if (rank == root_here) reject(ErrorClass::rank, name, "MPI_ROOT", ranks);
  reject(ErrorClass::rank, name, rank, ranks);
}

void reject_tag(const char* name, int tag) {
  if (tag == any_tag) reject(ErrorClass::tag, name, "MPI_ANY_TAG", "a send needs a tag of its own");
  reject(ErrorClass::tag, name, tag, "a tag is not negative");
}

Problem problem_with(fabric::PeerId ended) {
  if (ended == fabric::no_peer) return {ErrorClass::other, "MPI_Finalize was called meanwhile"};
  if (ended == fabric::revoker) return {ErrorClass::revoked, "the communicator has been revoked"};
  const Error failure = engine().failure_of(ended);
  const int rank = static_cast<int>(ended);
  const std::string name = name_of(ended);
  if (failure.code == Errc::peer_closed) {
    return {ErrorClass::other, fmt::format("{} has already called MPI_Finalize", name)};
  }
  if (failure.code == Errc::unreachable) {
    return {process.survives ? ErrorClass::proc_failed : ErrorClass::other,
            fmt::format("{} is out of reach: {}", name, failure.message),
            {},
            rank};
  }
  return {class_of_death(), fmt::format("{} has failed: {}", name, failure.message), {}, rank};
}

Problem problem_with(const fabric::Send& send) {
  return problem_with(send.outcome == Errc::revoked ? fabric::revoker : send.peer);
}

Problem problem_with(const fabric::Receive& receive) {
  const fabric::MessageInfo& message = receive.message;
  if (receive.is_stalled()) {
    Problem problem = problem_with(message.peer);
    problem.error_class = ErrorClass::proc_failed_pending;
    return problem;
  }
  if (receive.outcome != Errc::truncated) return problem_with(message.peer);
  return {ErrorClass::truncate,
          fmt::format(
              "the message from rank {} with tag {} has {} bytes, but count and datatype give room for {}",
              message.envelope.source, message.envelope.tag, message.size, receive.data.size)};
}

}  // namespace weft::mpi
