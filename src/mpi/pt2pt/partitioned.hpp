#pragma once

#include "mpi/communicator/comm.hpp"
#include "mpi/datatype/data.hpp"
#include "mpi/pt2pt/request_list.hpp"

// Partitioned communication. `first` is the first of `partitions` equal partitions, which lie in a row.
namespace weft::mpi {

[[nodiscard]] Handle prepare_partitioned_send(const Data& first, int partitions, int dest, int tag,
                                              Comm& comm);
[[nodiscard]] Handle prepare_partitioned_receive(const Data& first, int partitions, int source, int tag,
                                                 Comm& comm);

/// If one of the partitions is wrong, none is sent. `name` is the argument's.
void mark_ready(std::span<const int> partitions, const char* name, const RequestList& request);
void mark_range_ready(int low, int high, const RequestList& request);

[[nodiscard]] bool has_arrived(const RequestList& request, int partition);

}  // namespace weft::mpi
