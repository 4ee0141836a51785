#include "mpi/pt2pt/probing.hpp"

#include "mpi/pt2pt/request.hpp"

namespace weft::mpi {
namespace {

using fabric::Entry;

// Raises if the message can no longer come.
std::optional<Status> look_for(const Origin& from) {
  if (from.peer == fabric::no_peer) return status_from_nobody;
  if (const auto message = engine().probe(from.pattern)) return status_of(*message);
  if (const fabric::PeerId ended = engine().ended_among(from.peer, from.pattern.context);
      ended != fabric::no_peer) {
    throw problem_with(ended);
  }
  return std::nullopt;
}

struct Probed {
  bool operator()() const {
    return engine().probe(from.pattern) ||
           engine().ended_among(from.peer, from.pattern.context) != fabric::no_peer;
  }
  void explain(fabric::Explanation& to) const { to.needs_message(from.pattern, from.peer); }

  const Origin& from;
};

void await(Entry& entry, const Origin& from, StatusOut status) {
  if (from.peer != fabric::no_peer) {
    engine().wait(entry, Probed{from});
  }
  status.set(look_for(from).value_or(Status{}));
}

bool poll(Entry& entry, const Origin& from, StatusOut status) {
  const bool was_active = engine().progress(entry);
  const std::optional<Status> found = look_for(from);
  if (found) {
    status.set(*found);
  } else if (!was_active) {
    engine().pause(entry);
  }
  return found.has_value();
}

// The engine has been held since the message was seen.
Ref<Message> take(const Origin& from, Comm& comm) {
  if (from.peer == fabric::no_peer) return Message::from_nobody();
  auto message = make_ref<Message>();
  message->comm = comm;
  message->arrival = engine().claim(from.pattern);
  return message;
}

fabric::Arrival& arrival_of(Message& message) {
  if (message.arrival == nullptr) raise(ErrorClass::request, "another thread has received that message");
  return *std::exchange(message.arrival, nullptr);
}

}  // namespace

Message& Message::from_nobody() noexcept {
  static Immortal<Message> message(0);
  return message.value;
}

void probe(int source, int tag, Comm& comm, StatusOut status) {
  const Origin from(source, tag, comm);
  Entry entry = engine().enter();
  await(entry, from, status);
}

bool try_probe(int source, int tag, Comm& comm, StatusOut status) {
  const Origin from(source, tag, comm);
  Entry entry = engine().enter();
  return poll(entry, from, status);
}

Ref<Message> claim(int source, int tag, Comm& comm, StatusOut status) {
  const Origin from(source, tag, comm);
  Entry entry = engine().enter();
  await(entry, from, status);
  return take(from, comm);
}

Ref<Message> try_claim(int source, int tag, Comm& comm, StatusOut status) {
  const Origin from(source, tag, comm);
  Entry entry = engine().enter();
  return poll(entry, from, status) ? take(from, comm) : Ref<Message>();
}

void receive(const Data& data, Message& message, StatusOut status) {
  if (message.is_predefined()) {
    status.set(status_from_nobody);
    return;
  }
  const Ref<const Datatype> kept(*data.type);
  fabric::Receive receive;
  receive.data = data.buffer();
  Entry entry = engine().enter();
  engine().post_claimed(arrival_of(message), receive);
  engine().wait(entry, receive);
  status.set(status_of(receive));
  if (receive.outcome == Errc::ok) return;
  Problem problem = problem_with(receive);
  problem.subject = message.comm;
  throw std::move(problem);
}

Handle start_receive(const Data& data, Message& message) {
  if (message.is_predefined()) return RequestTable::from_nobody;
  Entry entry = engine().enter();
  fabric::Arrival& arrival = arrival_of(message);
  const bool is_own = arrival.peer == message.comm->group().members()[message.comm->rank()];
  Request& request = request_table.make_receive(data, *message.comm);
  request.receive.depends_on = arrival.peer;
  engine().post_claimed(arrival, request.receive);
  // It waits for nobody, so programs count on one test to finish it.
  if (is_own) engine().wait(entry, request.receive);
  return request.handle;
}

}  // namespace weft::mpi
