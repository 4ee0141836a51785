#include "mpi/pt2pt/buffered_send.hpp"

#include <fmt/core.h>

#include "mpi/pt2pt/attached_buffer.hpp"
#include "mpi/pt2pt/transfer.hpp"

// The attached buffer is only a budget, and the copies lie on the heap. So it cannot fragment, and a
// message costs none of the overhead that a program has to allow for.
namespace weft::mpi {
namespace {

struct Copy : fabric::Send {
  std::unique_ptr<std::byte[]> bytes;
  Hook<Copy> flight_hook;
};

// Guarded by the engine.
constinit std::optional<AttachedBuffer> attached;
constinit std::size_t bytes_in_use = 0;
constinit List<Copy, &Copy::flight_hook> in_flight;

void on_copy_sent(fabric::Operation& operation) {
  const std::unique_ptr<Copy> copy(static_cast<Copy*>(&operation));
  const fabric::Entry entry = engine().enter();
  bytes_in_use -= copy->data.size;
  in_flight.erase(*copy);
  engine().announce();
}

// Any other copy waits only for a connection or for room on its link, which come without the receiver's
// doing.
bool all_await_receives() noexcept {
  for (const Copy* copy = in_flight.front(); copy != nullptr; copy = copy->flight_hook.next) {
    if (copy->is_done() || copy->stage != fabric::Send::Stage::offered) return false;
  }
  return true;
}

void make_room(fabric::Entry& entry, std::size_t size) {
  const auto has_room = [&] { return attached && fits(bytes_in_use, size, attached->size); };
  if (has_room()) return;
  engine().wait(entry, [&] { return has_room() || all_await_receives(); });
  while (!has_room() && engine().progress_fully(entry)) {
  }
  if (has_room()) return;
  raise(ErrorClass::buffer,
        attached ? fmt::format("the message has {} bytes, but {} of the attached buffer's {} are in use",
                               size, bytes_in_use, attached->size)
                 : fmt::format("the message has {} bytes, but no buffer is attached (see MPI_Buffer_attach)",
                               size));
}

}  // namespace

void send_buffered(fabric::Entry& entry, const fabric::Send& message) {
  const std::size_t size = message.data.size;
  if (size != 0) make_room(entry, size);
  if (engine().try_send(message.peer, message.envelope, message.data, fabric::Delivery::now)) return;

  auto copy = std::make_unique<Copy>();
  copy->bytes = std::make_unique_for_overwrite<std::byte[]>(size);
  message.data.read(0, {copy->bytes.get(), size});
  copy->on_done = on_copy_sent;
  copy->envelope = message.envelope;
  copy->data = fabric::Buffer::of(copy->bytes.get(), size);
  copy->peer = message.peer;
  bytes_in_use += size;
  in_flight.push_back(*copy);
  engine().post(*copy.release(), fabric::Delivery::now);
  engine().progress(entry);
}

void attach_buffer(AttachedBuffer buffer) {
  if (buffer.size < 0) reject(ErrorClass::arg, "size", buffer.size, "a size is not negative");
  const fabric::Entry entry = engine().enter();
  if (attached) {
    reject(ErrorClass::buffer, "buffer", fmt::format("{}", buffer.address),
           fmt::format("{} is still attached", attached->address));
  }
  attached = buffer;
}

AttachedBuffer detach_buffer() {
  fabric::Entry entry = engine().enter();
  engine().wait(entry, [] { return in_flight.empty(); });
  return std::exchange(attached, std::nullopt).value_or(AttachedBuffer{});
}

}  // namespace weft::mpi
