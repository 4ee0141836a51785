// Linked into the benchmark, this plays a library that spoils one byte in the middle of each message.

#include <mpi.h>

#include <cstddef>
#include <cstdint>
#include <cstring>

namespace {

void spoil(const void* buffer, int count, MPI_Datatype type) {
  int size = 0;
  PMPI_Type_size(type, &size);
  if (count > 0) static_cast<std::byte*>(const_cast<void*>(buffer))[count * size / 2] = std::byte{0x55};
}

}  // namespace

int MPI_Send(const void* buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm) {
  spoil(buf, count, datatype);
  return PMPI_Send(buf, count, datatype, dest, tag, comm);
}

int MPI_Isend(const void* buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
              MPI_Request* request) {
  spoil(buf, count, datatype);
  return PMPI_Isend(buf, count, datatype, dest, tag, comm, request);
}

int MPI_Sendrecv(const void* sendbuf, int sendcount, MPI_Datatype sendtype, int dest, int sendtag,
                 void* recvbuf, int recvcount, MPI_Datatype recvtype, int source, int recvtag, MPI_Comm comm,
                 MPI_Status* status) {
  spoil(sendbuf, sendcount, sendtype);
  return PMPI_Sendrecv(sendbuf, sendcount, sendtype, dest, sendtag, recvbuf, recvcount, recvtype, source,
                       recvtag, comm, status);
}

int MPI_Alltoall(const void* sendbuf, int sendcount, MPI_Datatype sendtype, void* recvbuf, int recvcount,
                 MPI_Datatype recvtype, MPI_Comm comm) {
  spoil(sendbuf, sendcount, sendtype);
  return PMPI_Alltoall(sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, comm);
}

// The other types are the benchmark's own bookkeeping.
int MPI_Bcast(void* buffer, int count, MPI_Datatype datatype, int root, MPI_Comm comm) {
  if (datatype == MPI_BYTE) spoil(buffer, count, datatype);
  return PMPI_Bcast(buffer, count, datatype, root, comm);
}

int MPI_Allgather(const void* sendbuf, int sendcount, MPI_Datatype sendtype, void* recvbuf, int recvcount,
                  MPI_Datatype recvtype, MPI_Comm comm) {
  if (sendtype == MPI_BYTE) spoil(sendbuf, sendcount, sendtype);
  return PMPI_Allgather(sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, comm);
}

int MPI_Allreduce(const void* sendbuf, void* recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                  MPI_Comm comm) {
  const int result = PMPI_Allreduce(sendbuf, recvbuf, count, datatype, op, comm);
  // The other operations are the benchmark's own bookkeeping.
  if (op == MPI_SUM) spoil(recvbuf, count, datatype);
  return result;
}

int MPI_Put(const void* origin_addr, int origin_count, MPI_Datatype origin_datatype, int target_rank,
            MPI_Aint target_disp, int target_count, MPI_Datatype target_datatype, MPI_Win win) {
  spoil(origin_addr, origin_count, origin_datatype);
  return PMPI_Put(origin_addr, origin_count, origin_datatype, target_rank, target_disp, target_count,
                  target_datatype, win);
}

int MPI_Fetch_and_op(const void* origin_addr, void* result_addr, MPI_Datatype datatype, int target_rank,
                     MPI_Aint target_disp, MPI_Op op, MPI_Win win) {
  // The program's operand is a constant, and this one must outlast the call.
  static std::int64_t operand = 0;
  std::memcpy(&operand, origin_addr, sizeof operand);
  spoil(&operand, 1, datatype);
  return PMPI_Fetch_and_op(&operand, result_addr, datatype, target_rank, target_disp, op, win);
}
