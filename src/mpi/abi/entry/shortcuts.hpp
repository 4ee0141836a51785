#pragma once

#include <concepts>

#include "mpi/abi/entry/plain_types.hpp"
#include "mpi/one_sided/mapped.hpp"
#include "mpi/pt2pt/request.hpp"

// The everyday case of the calls whose whole cost is a few nanoseconds. Each takes its call's arguments as
// the program gave them, and either does it all or does nothing and returns false. It never raises: whatever
// is unusual or wrong is left to the call's body in the table.
namespace weft::mpi::abi::shortcut {

/// Neither NULL, which is 0, nor MPI_IN_PLACE, which is 1 or -1.
[[nodiscard]] inline bool is_memory(const void* buffer) noexcept { return bits_of(buffer) + 1 > 2; }

/// Whether the buffer is one run of bytes, with a count that is neither negative nor so large as to overflow.
[[nodiscard]] inline bool is_plain(const void* buffer, Count count, MPI_Datatype type) noexcept {
  return plain_types.has(type) && static_cast<std::uint64_t>(count) < 1U << 31 &&
         (is_memory(buffer) || count == 0);
}

[[nodiscard]] inline fabric::Buffer plain_buffer(const void* buffer, Count count,
                                                 MPI_Datatype type) noexcept {
  return fabric::Buffer::of(buffer, count * plain_types.size_of(type));
}

template <class T, class AbiHandle>
[[nodiscard]] T* held(AbiHandle handle) noexcept {
  if constexpr (std::same_as<T, Comm>) {
    if (handle == MPI_COMM_WORLD) [[likely]]
      return &Comm::world();
  }
  Object* made = Object::find(T::object_kind, bits_of(handle));
  return made != nullptr && made->is_held_by_program() ? static_cast<T*>(made) : nullptr;
}

[[nodiscard]] inline bool has_peer(const Comm* comm, int rank) noexcept {
  return comm != nullptr && static_cast<std::size_t>(rank) < comm->peers().size();
}

// Messages

[[nodiscard]] inline bool try_send(const void* buffer, Count count, MPI_Datatype type, int dest, int tag,
                                   MPI_Comm handle, fabric::Delivery delivery) noexcept {
  const Comm* comm = held<Comm>(handle);
  if (!is_plain(buffer, count, type) || !has_peer(comm, dest) || tag < 0) return false;
  const Destination to(dest, tag, *comm);
  const fabric::Entry entry = engine().enter();
  return engine().try_send(to.peer, to.envelope, plain_buffer(buffer, count, type), delivery);
}

[[nodiscard]] inline bool send(const void* buffer, Count count, MPI_Datatype type, int dest, int tag,
                               MPI_Comm comm) noexcept {
  return try_send(buffer, count, type, dest, tag, comm, fabric::Delivery::now);
}

[[nodiscard]] inline bool isend(const void* buffer, Count count, MPI_Datatype type, int dest, int tag,
                                MPI_Comm comm, MPI_Request* request) noexcept {
  if (request == nullptr || !try_send(buffer, count, type, dest, tag, comm, fabric::Delivery::may_gather))
    return false;
  *request = handle_from<MPI_Request>(static_cast<std::uint32_t>(RequestTable::sent));
  return true;
}

[[nodiscard]] inline bool irecv(void* buffer, Count count, MPI_Datatype type, int source, int tag,
                                MPI_Comm handle, MPI_Request* result) noexcept {
  Comm* comm = held<Comm>(handle);
  if (!is_plain(buffer, count, type) || !has_peer(comm, source) || tag < 0 || result == nullptr) return false;
  const fabric::Entry entry = engine().enter();
  if (!request_table.has_spare() || !engine().would_only_queue()) return false;
  Request& request = request_table.make_receive(plain_buffer(buffer, count, type), *comm);
  Origin(source, tag, *comm).address(request.receive);
  engine().post(request.receive);
  *result = handle_from<MPI_Request>(static_cast<std::uint32_t>(request.handle));
  return true;
}

// Collectives of no data. See collective::sit_out().

[[nodiscard]] inline bool sit_out(MPI_Comm handle, int root = 0) noexcept {
  Comm* comm = held<Comm>(handle);
  if (!has_peer(comm, root) || comm->is_inter() || engine().has_ever_seen_faults()) return false;
  comm->count_blocking_collective();
  return true;
}

[[nodiscard]] inline bool bcast(void* /*buffer*/, Count count, MPI_Datatype type, int root,
                                MPI_Comm comm) noexcept {
  return count == 0 && plain_types.has(type) && sit_out(comm, root);
}

[[nodiscard]] inline bool allreduce(const void* /*from*/, void* /*to*/, Count count, MPI_Datatype type,
                                    MPI_Op op, MPI_Comm comm) noexcept {
  return count == 0 && op != MPI_REPLACE && op != MPI_NO_OP && plain_types.kernel_for(op, type) != nullptr &&
         sit_out(comm);
}

[[nodiscard]] inline bool allgather(const void* /*from*/, Count sent, MPI_Datatype sent_type, void* /*to*/,
                                    Count received, MPI_Datatype type, MPI_Comm comm) noexcept {
  return (sent | received) == 0 && sent_type == type && plain_types.has(type) && sit_out(comm);
}

[[nodiscard]] inline bool alltoall(const void* from, Count sent, MPI_Datatype sent_type, void* to,
                                   Count received, MPI_Datatype type, MPI_Comm comm) noexcept {
  return allgather(from, sent, sent_type, to, received, type, comm);
}

// Windows

/// Null unless an epoch is open to it.
[[nodiscard]] inline one_sided::Target* open_target(Window* window, int rank) noexcept {
  if (window == nullptr || static_cast<std::size_t>(rank) >= window->targets().size()) return nullptr;
  one_sided::Target& target = window->targets()[rank];
  return one_sided::is_open(*window, target) ? &target : nullptr;
}

[[nodiscard]] inline bool put(const void* origin, Count count, MPI_Datatype type, int rank,
                              MPI_Aint displacement, Count target_count, MPI_Datatype target_type,
                              MPI_Win handle) noexcept {
  if (count != target_count || type != target_type || count == 0 || !is_plain(origin, count, type))
    return false;
  const fabric::Buffer data = plain_buffer(origin, count, type);
  auto* window = held<Window>(handle);
  one_sided::Target* target = open_target(window, rank);
  if (target == nullptr || !one_sided::lies_inside(*target, displacement, data.size)) return false;
  const std::uint64_t offset = displacement * target->unit;
  if (target->is_direct) [[likely]] {
    one_sided::move_bytes(target->base + offset, data.base, data.size);
    return true;
  }
  const fabric::Entry entry = engine().enter();
  if (!target->is_listed || !engine().try_put(target->peer, target->region, offset, data)) return false;
  window->traffic().note_issue(*target);
  return true;
}

[[nodiscard]] inline bool fetch_and_op(const void* origin, void* result, MPI_Datatype type, int rank,
                                       MPI_Aint displacement, MPI_Op op, MPI_Win window) noexcept {
  const one_sided::Target* target = open_target(held<Window>(window), rank);
  if (target == nullptr || target->guard == nullptr || !is_memory(origin) || !is_memory(result)) return false;
  const Kernel kernel = plain_types.kernel_for(op, type);
  const auto fetch = [&]<class Word>(Word before) {
    if (!one_sided::lies_inside(*target, displacement, sizeof before) || !target->guard->lock()) return false;
    std::byte* word = target->base + displacement * target->unit;
    before = load<Word>(word);
    kernel(static_cast<const std::byte*>(origin), word, word, 1);
    target->guard->unlock();
    store(static_cast<std::byte*>(result), before);  // Only now, since it may lie where the operand does.
    return true;
  };
  const std::size_t size = kernel != nullptr ? plain_types.size_of(type) : 0;
  return size == 8 ? fetch(std::uint64_t{}) : size == 4 && fetch(std::uint32_t{});
}

[[nodiscard]] inline bool win_flush(int rank, MPI_Win handle) noexcept {
  auto* window = held<Window>(handle);
  if (window == nullptr || static_cast<std::size_t>(rank) >= window->targets().size()) return false;
  const one_sided::Target& target = window->targets()[rank];
  if (!target.is_direct || !one_sided::is_locked(*window, target) || !window->try_count_poll()) return false;
  one_sided::order_memory();
  return true;
}

}  // namespace weft::mpi::abi::shortcut
