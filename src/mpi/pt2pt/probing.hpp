#pragma once

#include "mpi/communicator/comm.hpp"
#include "mpi/datatype/data.hpp"
#include "mpi/pt2pt/status.hpp"

namespace weft::fabric {
struct Arrival;
}

// Looking at a message before it is received. These check ranks and tags.
namespace weft::mpi {

void probe(int source, int tag, Comm& comm, StatusOut status);
[[nodiscard]] bool try_probe(int source, int tag, Comm& comm, StatusOut status);

/// A message that a matched probe has taken out of matching.
struct Message final : Object {
  static constexpr Kind object_kind = Kind::message;

  /// MPI_MESSAGE_NO_PROC
  [[nodiscard]] static Message& from_nobody() noexcept;

  explicit Message(int predefined = not_predefined) noexcept : Object(object_kind, predefined) {}

  Ref<Comm> comm;
  fabric::Arrival* arrival = nullptr;  ///< Until it is received. Guarded by the engine.
};

[[nodiscard]] Ref<Message> claim(int source, int tag, Comm& comm, StatusOut status);
/// Empty if there is none yet.
[[nodiscard]] Ref<Message> try_claim(int source, int tag, Comm& comm, StatusOut status);

void receive(const Data& data, Message& message, StatusOut status);
[[nodiscard]] Handle start_receive(const Data& data, Message& message);

}  // namespace weft::mpi
