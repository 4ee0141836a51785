#pragma once

#include "mpi/common/handle.hpp"
#include "mpi/communicator/comm.hpp"
#include "mpi/datatype/data.hpp"
#include "mpi/pt2pt/status.hpp"

// Sending and receiving. These check ranks and tags, and a returned Handle is a request's.
namespace weft::mpi {

/// A ready send is a standard one.
enum class SendMode : std::uint8_t { standard, synchronous, buffered };

void send(const Data& data, int dest, int tag, Comm& comm, SendMode mode);
[[nodiscard]] Handle start_send(const Data& data, int dest, int tag, Comm& comm, SendMode mode);
[[nodiscard]] Handle prepare_send(const Data& data, int dest, int tag, Comm& comm, SendMode mode);

void receive(const Data& data, int source, int tag, Comm& comm, StatusOut status);
[[nodiscard]] Handle start_receive(const Data& data, int source, int tag, Comm& comm);
[[nodiscard]] Handle prepare_receive(const Data& data, int source, int tag, Comm& comm);

void send_receive(const Data& outgoing, int dest, int send_tag, const Data& incoming, int source,
                  int receive_tag, Comm& comm, StatusOut status);
void send_receive_replace(const Data& data, int dest, int send_tag, int source, int receive_tag, Comm& comm,
                          StatusOut status);
/// To replace a buffer's contents, pass the same object as `outgoing` and `incoming`.
[[nodiscard]] Handle start_send_receive(const Data& outgoing, int dest, int send_tag, const Data& incoming,
                                        int source, int receive_tag, Comm& comm);

}  // namespace weft::mpi
