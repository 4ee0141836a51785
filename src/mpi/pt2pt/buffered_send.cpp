#include "mpi/pt2pt/buffered_send.hpp"

#include <fmt/core.h>

#include "mpi/pt2pt/attached_buffer.hpp"
#include "mpi/pt2pt/request.hpp"
#include "mpi/session/session.hpp"

// An attached buffer is only a budget, and the copies lie on the heap. So it cannot fragment, a message
// costs none of the overhead that a program has to allow for, and copies may outlive their communicator.
namespace weft::mpi {
namespace {

struct Budget;

struct Copy : fabric::Send {
  std::unique_ptr<std::byte[]> bytes;
  std::shared_ptr<Budget> budget;
  std::uint64_t number;
  Hook<Copy> flight_hook;
  Hook<Copy> process_hook;
};

// Guarded by the engine.
List<Copy, &Copy::process_hook>& all_copies() noexcept {
  static Immortal<List<Copy, &Copy::process_hook>> copies;
  return copies.value;
}

struct Flush final : Activity {
  explicit Flush(std::uint64_t copies_before) noexcept : copies(copies_before) {}

  [[nodiscard]] Problem problem() const override { return {ErrorClass::intern, "a flush cannot fail"}; }
  void succeed() noexcept { finish(Ending::success); }

  std::uint64_t copies;
  Hook<Flush> hook{};
};

// Guarded by the engine.
struct Budget {
  explicit Budget(AttachedBuffer attached) noexcept : buffer(attached) {}

  [[nodiscard]] bool has_room_for(std::size_t size) const noexcept {
    return buffer.is_automatic || fits(bytes_in_use, size, buffer.size);
  }
  [[nodiscard]] bool has_sent_first(std::uint64_t count) const noexcept {
    return in_flight.empty() || in_flight.front()->number >= count;
  }

  // Any other copy waits only for a connection or for room on its link, which come without the receiver's
  // doing.
  [[nodiscard]] bool all_await_receives() const noexcept {
    for (const Copy* copy = in_flight.front(); copy != nullptr; copy = copy->flight_hook.next) {
      if (copy->is_done() || copy->stage != fabric::Send::Stage::offered) return false;
    }
    return true;
  }

  AttachedBuffer buffer;
  std::size_t bytes_in_use = 0;
  std::uint64_t copies = 0;
  List<Copy, &Copy::flight_hook> in_flight;
  List<Flush, &Flush::hook> flushes;
};

struct Attachment final : CommPart {
  std::shared_ptr<Budget> budget;
};

std::shared_ptr<Budget> budget_in(const BufferSlot& slot) noexcept {
  return slot ? static_cast<Attachment&>(*slot).budget : nullptr;
}

BufferSlot& slot_for(Comm& comm) noexcept {
  if (comm.pt2pt_part()) return comm.pt2pt_part();
  auto* session = static_cast<Session*>(comm.session().get());
  return session != nullptr && session->buffer() ? session->buffer() : process_buffer();
}

void on_copy_sent(fabric::Operation& operation) {
  const std::unique_ptr<Copy> copy(static_cast<Copy*>(&operation));
  const fabric::Entry entry = engine().enter();
  Budget& budget = *copy->budget;
  budget.bytes_in_use -= copy->data.size;
  budget.in_flight.erase(*copy);
  all_copies().erase(*copy);
  while (!budget.flushes.empty() && budget.has_sent_first(budget.flushes.front()->copies))
    budget.flushes.pop_front()->succeed();
  request_table.count_abandoned_sends(-1);
  engine().announce();
}

void make_room(fabric::Entry& entry, const Budget& budget, std::size_t size) {
  if (budget.has_room_for(size)) return;
  engine().wait(entry, [&] { return budget.has_room_for(size) || budget.all_await_receives(); });
  while (!budget.has_room_for(size) && engine().progress_fully(entry)) {
  }
  if (budget.has_room_for(size)) return;
  raise(ErrorClass::buffer,
        fmt::format("the message has {} bytes, but {} of the attached buffer's {} are in use", size,
                    budget.bytes_in_use, budget.buffer.size));
}

void await_copies(fabric::Entry& entry, const Budget& budget) {
  const auto explain = [&](fabric::Explanation& to) {
    for (const Copy* copy = budget.in_flight.front(); copy != nullptr;
         copy = decltype(budget.in_flight)::after(*copy))
      to.needs(*copy);
  };
  engine().wait(entry, fabric::Explained{
                           [&, copies = budget.copies] { return budget.has_sent_first(copies); }, explain});
}

}  // namespace

void send_buffered(fabric::Entry& entry, const fabric::Send& message, Comm& comm) {
  const std::size_t size = message.data.size;
  std::shared_ptr<Budget> budget = budget_in(slot_for(comm));
  if (!budget && size != 0) {
    raise(ErrorClass::buffer,
          fmt::format("the message has {} bytes, but no buffer is attached (see MPI_Buffer_attach)", size));
  }
  if (!budget) budget = std::make_shared<Budget>(AttachedBuffer{});
  make_room(entry, *budget, size);
  if (engine().try_send(message.peer, message.envelope, message.data, fabric::Delivery::now)) return;

  auto copy = std::make_unique<Copy>();
  copy->bytes = std::make_unique_for_overwrite<std::byte[]>(size);
  message.data.read(0, {copy->bytes.get(), size});
  copy->on_done = on_copy_sent;
  copy->envelope = message.envelope;
  copy->data = fabric::Buffer::of(copy->bytes.get(), size);
  copy->peer = message.peer;
  copy->number = budget->copies++;
  budget->bytes_in_use += size;
  budget->in_flight.push_back(*copy);
  all_copies().push_back(*copy);
  copy->budget = std::move(budget);
  request_table.count_abandoned_sends(1);
  engine().post(*copy.release(), fabric::Delivery::now);
  engine().progress(entry);
}

bool has_buffered_sends_on(const Comm& comm) noexcept {
  for (const Copy* copy = all_copies().front(); copy != nullptr; copy = copy->process_hook.next) {
    if (copy->envelope.context == comm.context_of(Channel::messages)) return true;
  }
  return false;
}

BufferSlot& process_buffer() noexcept {
  static Immortal<BufferSlot> slot;
  return slot.value;
}

void attach_buffer(BufferSlot& slot, AttachedBuffer buffer) {
  if (buffer.size < 0) reject(ErrorClass::arg, "size", buffer.size, "a size is not negative");
  const auto name_of = [](const AttachedBuffer& named) {
    return named.is_automatic ? "MPI_BUFFER_AUTOMATIC" : fmt::format("{}", named.address);
  };
  auto attachment = std::make_unique<Attachment>();
  attachment->budget = std::make_shared<Budget>(buffer);
  const fabric::Entry entry = engine().enter();
  if (const auto old = budget_in(slot))
    reject(ErrorClass::buffer, "buffer", name_of(buffer), name_of(old->buffer) + " is still attached");
  slot = std::move(attachment);
}

void flush_buffer(BufferSlot& slot) {
  fabric::Entry entry = engine().enter();
  if (const auto budget = budget_in(slot)) await_copies(entry, *budget);
}

Handle start_flush(BufferSlot& slot) {
  const fabric::Entry entry = engine().enter();
  const auto budget = budget_in(slot);
  if (!budget || budget->in_flight.empty()) return RequestTable::sent;
  auto owned = std::make_unique<Flush>(budget->copies);
  Flush& flush = *owned;
  const Handle request = request_table.make_activity(std::move(owned)).handle;
  budget->flushes.push_back(flush);
  return request;
}

AttachedBuffer detach_buffer(BufferSlot& slot) {
  fabric::Entry entry = engine().enter();
  const auto budget = budget_in(std::exchange(slot, nullptr));
  if (!budget) return {};
  await_copies(entry, *budget);
  return budget->buffer;
}

}  // namespace weft::mpi
